#include <sys/ptrace.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <random>

#include "stacks/unwinder.hpp"
#include "support/catch.hpp"
#include "support/skip.hpp"
#include "trace/arch/registers.hpp"
#include "tracee.hpp"

using namespace faultrun::model;
using namespace faultrun::stacks;
using faultrun::trace::Registers;
using testing::Tracee;
namespace fs = std::filesystem;

namespace {

Stack first_stack(std::vector<std::string> command, Detail detail = Detail::leading) {
    Tracee tracee(std::move(command));
    const auto mark = tracee.mark();
    return Unwinder().stack(mark.pid, mark.tid, detail);
}

/// The functions that are not the runtime's.
std::string own(const Stack& stack) {
    std::string names;
    for (const auto& frame : stack.frames) {
        if (!frame.runtime) names += (names.empty() ? "" : " ") + frame.function;
    }
    return names;
}

/// A copy of a built file, for a test to spoil.
struct Copy {
    explicit Copy(const std::string& name)
        : path(fs::temp_directory_path() / (std::to_string(::getpid()) + "-" + name)) {
        fs::copy_file(BUILT + name, path);
    }
    ~Copy() { ::unlink(path.c_str()); }
    std::string path;
};

auto open_descriptors() {
    return std::distance(fs::directory_iterator("/proc/self/fd"), {});
}

}  // namespace

TEST_CASE("C frames have function, file and line, inlined ones too") {
    const std::string name = GENERATE("calls", "calls-static", "calls-debug-frame", "calls-split");
    CAPTURE(name);
    Tracee tracee({BUILT + name});
    const auto mark = tracee.mark();
    const auto descriptors = open_descriptors();
    Unwinder unwinder;
    const auto stack = unwinder.stack(mark.pid, mark.tid);
    REQUIRE(own(stack) == "emit save main");
    CHECK(stack.note.empty());
    CHECK(stack.frames[0].file == SOURCES "calls.c");
    CHECK(stack.frames[1].file == SOURCES "calls.c");
    CHECK(stack.frames[0].module == name);
    CHECK(std::to_string(stack.frames[0].line) + " " + std::to_string(stack.frames[1].line) ==
          mark.text);
    CHECK(unwinder.stack(mark.pid, mark.tid).frames == stack.frames);
    CHECK(open_descriptors() == descriptors);
}

TEST_CASE("full detail keeps libc's frames") {
    const auto stack = first_stack({BUILT "calls"}, Detail::all);
    REQUIRE(own(stack) == "emit save main");
    CHECK(stack.frames[0].module == "libc.so.6");
    CHECK(std::ranges::count(stack.frames, "fflush", &Frame::function) == 1);
}

TEST_CASE("a static libc is told from the program by symbols alone") {
    const auto stack = first_stack({BUILT "calls-static-symbols"});
    REQUIRE(own(stack) == "save main");
    CHECK_THAT(describe(stack.frames[0]), has("save (calls-static-symbols+0x"));
}

TEST_CASE("a stripped program gives the offsets that its unstripped twin has") {
    const auto stripped = first_stack({BUILT "calls-stripped"});
    REQUIRE_FALSE(stripped.frames.empty());
    CHECK_THAT(describe(stripped.frames[0]), Catch::Matchers::StartsWith("calls-stripped+0x"));
    CHECK(stripped.frames[0].offset == first_stack({BUILT "calls"}).frames.at(0).offset);
}

TEST_CASE("C++ frames lead past libstdc++ and its headers") {
    Tracee tracee({BUILT "classes"});
    const auto mark = tracee.mark();
    const auto stack = Unwinder().stack(mark.pid, mark.tid);
    // A lambda that was not inlined has a symbol, with a scope that each compiler names in its way.
    REQUIRE_THAT(own(stack),
                 Catch::Matchers::Matches(R"(store::Journal<int>::append \S*operator\(\))"));
    CHECK(stack.frames[0].line == std::stoi(mark.text));
    CHECK(stack.note.empty());
}

TEST_CASE("a stack goes on through a signal handler") {
    CHECK(own(first_stack({BUILT "calls", "signal"})) == "emit save on_signal main");
}

#ifdef __aarch64__
TEST_CASE("a stack goes on through signed return addresses") {
    CHECK(own(first_stack({BUILT "calls-signed", "signal"})) == "emit save on_signal main");
}
#endif

TEST_CASE("a stack goes on through generated code") {
    CHECK(own(first_stack({BUILT "calls", "generated"})) ==
          "emit save  call_through_generated_code main");
}

TEST_CASE("a thread has a stack after the main thread has exited") {
    CHECK(own(first_stack({BUILT "calls", "orphan"})) == "emit save outlive_main");
}

TEST_CASE("a deep native stack is cut, with a note") {
    const auto stack = first_stack({BUILT "calls", "deep"});
    CHECK(stack.frames.size() > 400);
    CHECK(stack.frames.size() < 600);
    CHECK_THAT(stack.note, has("only the innermost 512"));
}

TEST_CASE("every instruction unwinds to main, in the PLT, the loader and the vDSO too") {
    Tracee tracee({BUILT "calls", "clock"});
    const auto mark = tracee.mark();
    Unwinder unwinder;
    std::set<std::string> modules;
    for (int i = 0; i < 5000; ++i) {
        tracee.step();
        const auto stack = unwinder.stack(mark.pid, mark.tid, Detail::all);
        REQUIRE_THAT(own(stack), Catch::Matchers::EndsWith("main"));
        modules.insert(stack.frames[0].module);
    }
    CHECK(modules.contains("[vdso]"));
}

TEST_CASE("a library is noticed when it takes another's place") {
    Tracee tracee({BUILT "loader", BUILT "libone.so", BUILT "libtwo.so", BUILT "libone.so"});
    Unwinder unwinder;
    for (const auto* expected :
         {"main", "plugin_one run main", "plugin_two run main", "plugin_one run main"}) {
        const auto mark = tracee.mark();
        CHECK(own(unwinder.stack(mark.pid, mark.tid)) == expected);
    }
}

TEST_CASE("a deleted program keeps its names, and a deleted library its offsets") {
    const Copy program("loader");
    const Copy library("libone.so");
    Tracee tracee({program.path, library.path});
    tracee.mark();
    const auto mark = tracee.mark();
    const auto before = Unwinder().stack(mark.pid, mark.tid);
    fs::remove(program.path);
    fs::remove(library.path);
    const auto after = Unwinder().stack(mark.pid, mark.tid);
    REQUIRE(after.frames.size() == before.frames.size());
    CHECK(after.frames.at(0).module == before.frames[0].module);
    CHECK(after.frames.at(0).offset == before.frames[0].offset);
    CHECK(after.frames.at(2).function == "main");
}

TEST_CASE("a library that is truncated while in use does no harm") {
    const Copy library("libone.so");
    Tracee tracee({BUILT "loader", library.path});
    tracee.mark();
    const auto mark = tracee.mark();
    Unwinder unwinder;
    REQUIRE(own(unwinder.stack(mark.pid, mark.tid)) == "plugin_one run main");
    // Back in the library, and on to an address that has not been looked up.
    for (int i = 0; i < 100; ++i) {
        tracee.step();
        if (!unwinder.stack(mark.pid, mark.tid, Detail::all).frames.at(0).runtime) break;
    }
    auto registers = Registers::of(mark.tid).value();
    registers.set_ip(registers.ip() + Registers::alignment);
    registers.store(mark.tid);
    fs::resize_file(library.path, 4096);
    CHECK(unwinder.stack(mark.pid, mark.tid).frames.at(0).module ==
          fs::path(library.path).filename());
}

TEST_CASE("garbage on the stack gives a short stack and a note") {
    Tracee tracee({BUILT "calls"});
    const auto mark = tracee.mark();
    const auto registers = Registers::of(mark.tid).value();
    Unwinder unwinder;
    std::mt19937_64 random(1);
    for (int round = 0; round < 200; ++round) {
        for (unsigned long word = 0; word < 64; ++word) {
            // Addresses near real code and near the stack lead further than noise does.
            const auto near = random() % 2 == 0 ? registers.ip() : registers.sp();
            const auto value = round == 0 ? random() : near + random() % 65536 - 32768;
            ::ptrace(PTRACE_POKEDATA, mark.tid, registers.sp() + 8 * word, value);
        }
        const auto stack = unwinder.stack(mark.pid, mark.tid);
        REQUIRE_FALSE(stack.frames.empty());
        if (round == 0) CHECK_THAT(stack.note, has("ends early"));
    }
}

TEST_CASE("a thread that is not stopped has no stack, and the note says why") {
    Unwinder unwinder;
    unwinder.forget(::getpid());
    const auto stack = unwinder.stack(::getpid(), ::getpid());
    CHECK(stack.frames.empty());
    CHECK_THAT(stack.note, has("no stack: cannot read the thread's registers"));
}

TEST_CASE("Rust frames lead past the standard library") {
    if (!std::filesystem::exists(BUILT "journal-rust"))
        return faultrun::test::skip("no Rust compiler");
    Tracee tracee({BUILT "journal-rust"});
    const auto mark = tracee.mark();
    const auto stack = Unwinder().stack(mark.pid, mark.tid);
    // The two manglings differ in the brackets.
    CHECK_THAT(own(stack),
               Catch::Matchers::Matches("<?journal::Journal>?::append journal::main.*"));
    CHECK(stack.frames.at(0).file == SOURCES "journal.rs");
    CHECK(stack.frames.at(0).line == std::stoi(mark.text));
}

TEST_CASE("Go frames lead past the standard library") {
    if (!std::filesystem::exists(BUILT "journal-go")) return faultrun::test::skip("no Go compiler");
    Tracee tracee({BUILT "journal-go"});
    const auto mark = tracee.mark();
    const auto stack = Unwinder().stack(mark.pid, mark.tid);
    REQUIRE(own(stack) == "main.save main.main");
    CHECK(stack.frames[0].line == std::stoi(mark.text));
    CHECK(stack.note.empty());
}
