#include "model/frame.hpp"
#include "stacks/native/symbols.hpp"
#include "stacks/runtimes/library_frames.hpp"
#include "stacks/runtimes/python_layout.hpp"
#include "support/catch.hpp"

using namespace faultrun::model;
using namespace faultrun::stacks;

TEST_CASE("a script in bin is the user's, unless it is an installed command") {
    CHECK_FALSE(is_library({.function = "<module>", .file = "/app/bin/job.py", .line = 3}));
    CHECK(is_library({.function = "<module>", .file = "/app/.venv/bin/pytest", .line = 8}));
}

TEST_CASE("a frame is described by as much as is known") {
    CHECK(describe({.function = "write", .file = "/a/writer.py", .line = 40}) ==
          "writer.py:40 write");
    CHECK(describe({.function = "put", .module = "libfoo.so", .offset = 0x1234}) ==
          "put (libfoo.so+0x1234)");
    CHECK(describe({.module = "main", .offset = 0x1a2b}) == "main+0x1a2b");
    CHECK(describe({}) == "unknown code");
    CHECK(describe({.function = "f\n", .file = "\xff.py"}) == "\\xff.py f\\x0a");
}

TEST_CASE("long names lose their template arguments") {
    const std::string arguments = "<std::map<int, " + std::string(60, 'T') + "> >";
    CHECK(describe({.function = "Log<int>::put"}) == "Log<int>::put");
    CHECK(describe({.function = "Log" + arguments + "::operator<<"}) == "Log<...>::operator<<");
    CHECK(describe({.function = "Log" + arguments + "::operator->"}) == "Log<...>::operator->");
    CHECK(describe({.function = "<Log" + arguments + " as Write>::write"}) ==
          "<Log<...> as Write>::write");
    CHECK(describe({.function = std::string(500, 'a') + "::put"}).size() < 110);
}

TEST_CASE("the long names of real C++ are shortened to what tells them apart") {
    const std::string text =
        "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >";
    const auto [name, shown] = GENERATE_COPY(table<std::string, std::string>({
        {"std::_Function_handler<void (" + text + " const&), main::{lambda()#1}>::_M_invoke",
         "std::_Function_handler<...>::_M_invoke"},
        {"save(" + text + " const&, int)::{lambda(" + text + ")#2}::operator()",
         "save(...)::{lambda(...)#2}::operator()"},
        {"(anonymous namespace)::Journal::open()::{lambda()#1}::operator()",
         "Journal::open()::{lambda()#1}::operator()"},
        {"spdlog::logger::log_<" + text + " const&>", "spdlog::logger::log_<...>"},
        {"fold_operator<std::enable_if<((2)>(1)), " + text + " >::type>::operator< <int>",
         "fold_operator<...>::operator< <...>"},
        {"boost::asio::execution::detail::any_executor_base::execute<" + text +
             " >(int) const::{lambda(auto:1&&)#1}::operator()<int>",
         "...::any_executor_base::execute<...>(...) const::{lambda(...)#1}::operator()<...>"},
        {"example.org/some/long/module/path/internal/journal.(*Writer).Flush",
         "example.org/some/long/module/path/internal/journal.(*Writer).Flush"},
        {"org.example.some.long.packages.name.journal.JournalWriter.<init>",
         "org.example.some.long.packages.name.journal.JournalWriter.<init>"},
    }));
    CHECK(describe({.function = name}) == shown);
}

TEST_CASE("the leading frame is the program's own, if it has one") {
    Stack stack;
    CHECK(leading_frame(stack) == nullptr);
    stack.frames = {{.runtime = true}, {.runtime = true}};
    CHECK(leading_frame(stack) == &stack.frames[0]);
    stack.frames[1].runtime = false;
    CHECK(leading_frame(stack) == &stack.frames[1]);
}

TEST_CASE("names are demangled without what varies between builds") {
    CHECK(demangle("_ZN5store7JournalIiE6appendEi.isra.0").name == "store::Journal<int>::append");
    CHECK(demangle("_Z4nameB5cxx11v").name == "name");
    CHECK(demangle("_ZN3app4save17h0123456789abcdefE.llvm.42").name == "app::save");
    CHECK(demangle("_RNvCs15kBYyAo9fc_3app4save").name == "app::save");
    CHECK(demangle("save.part.0.cold").name == "save");
    CHECK(demangle("os.(*File).Write").name == "os.(*File).Write");
    CHECK(demangle("_Znonsense").name == "_Znonsense");
}

TEST_CASE("the program's code is not taken for a runtime's") {
    CHECK(is_runtime_module("/lib/libc.so.6"));
    CHECK(is_runtime_module("/lib/libc-2.31.so"));
    CHECK_FALSE(is_runtime_module("/lib/libcurl.so.4"));
    CHECK_FALSE(is_runtime_module("/usr/bin/ld"));
    CHECK(is_python_library("/usr/lib/python3.11/threading.py"));
    CHECK_FALSE(is_python_library("/env/lib/python3.11/site-packages/a.py"));
    CHECK(is_runtime_function({"<&std::fs::File as std::io::Write>::write", Mangling::rust}));
    CHECK_FALSE(is_runtime_function({"<app::Log as std::io::Write>::write", Mangling::rust}));
    CHECK_FALSE(is_runtime_function({"core::save", Mangling::cpp}));
    CHECK(is_go_runtime_function("internal/poll.(*FD).Write"));
    CHECK_FALSE(is_go_runtime_function("example.org/os.Write"));
}

TEST_CASE("a line table that is cut short gives no line") {
    CHECK(python_line(10, "\x02", 7, 0) == 0);
    CHECK(python_line(12, "\xe8\x7f", 7, 5) == 0);
    CHECK(python_line(12, "", 7, -1) == 7);
}
