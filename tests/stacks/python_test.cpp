#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "stacks/unwinder.hpp"
#include "support/catch.hpp"
#include "support/skip.hpp"
#include "sys/text.hpp"
#include "tracee.hpp"

using namespace faultrun::model;
using namespace faultrun::stacks;
using testing::Tracee;

namespace {

std::vector<std::string> command(const std::string& python, const std::string& way) {
    return {python, "-Wignore", SOURCES "frames.py", way};
}

// Where scripts/test installs the versions that Debian lacks.
std::vector<std::string> installed_pythons() {
    std::vector<std::string> paths;
    for (const std::string version :
         {"3.9", "3.10", "3.12", "3.13", "3.13t", "3.14", "3.14t", "3.15"}) {
        const std::string name = "python" + version;
        paths.push_back(std::filesystem::path(TOOLS) / name / "bin" / name);
    }
    return paths;
}

std::vector<std::string> pythons() {
    std::vector<std::string> all{"/usr/bin/python3"};
    for (const std::string& path : installed_pythons()) {
        if (std::filesystem::exists(path)) all.push_back(path);
    }
    if (const char* more = std::getenv("FAULTRUN_TEST_PYTHONS")) {
        for (const auto path : faultrun::sys::split(more, ':')) all.emplace_back(path);
    }
    return all;
}

std::vector<std::string> readable_pythons() {
    auto all = pythons();
    std::erase(all, installed_pythons().front());
    return all;
}

Stack first_stack(const std::string& python, const std::string& way,
                  Detail detail = Detail::leading) {
    Tracee tracee(command(python, way));
    const auto mark = tracee.mark();
    return Unwinder().stack(mark.pid, mark.tid, detail);
}

std::string as_python_prints(const Stack& stack) {
    std::string text;
    for (const auto& frame : stack.frames) {
        text += frame.file + ":" + std::to_string(frame.line) + " " + frame.function + "\n";
    }
    return text + stack.note;
}

void check_every_mark(const std::string& way, int expected_marks) {
    for (const auto& python : readable_pythons()) {
        CAPTURE(python);
        Tracee tracee(command(python, way));
        Unwinder unwinder;
        int marks = 0;
        for (; const auto mark = tracee.next(); ++marks) {
            REQUIRE(as_python_prints(unwinder.stack(mark->pid, mark->tid)) == mark->text);
        }
        CHECK(marks == expected_marks);
    }
}

}  // namespace

TEST_CASE("Python frames are those that Python itself sees") {
    check_every_mark("shapes", 49);
}

TEST_CASE("Python frames are found in the fork of a threaded process") {
    check_every_mark("forks", 3);
}

TEST_CASE("Python frames are found while other threads come and go") {
    for (const auto& python : readable_pythons()) {
        CAPTURE(python);
        Tracee tracee(command(python, "churn"), testing::Follow::main_thread);
        const auto mark = tracee.mark();
        Unwinder unwinder;
        for (int i = 0; i < 600; ++i) {
            REQUIRE(as_python_prints(unwinder.stack(mark.pid, mark.tid)) == mark.text);
        }
    }
}

TEST_CASE("each Python gives its frames, or native ones and the reason") {
    for (const std::string& path : installed_pythons()) {
        if (!std::filesystem::exists(path)) faultrun::test::skip(path + " is not installed");
    }
    for (const auto& python : pythons()) {
        CAPTURE(python);
        Tracee tracee(command(python, "version"));
        const auto mark = tracee.mark();
        const auto stack = Unwinder().stack(mark.pid, mark.tid);
        REQUIRE_FALSE(stack.frames.empty());
        CHECK(stack.frames[0].is_python() == (mark.text != "unsupported"));
        if (!stack.frames[0].is_python()) CHECK_THAT(stack.note, has("is not supported"));
        // Signatures are made from these, where the first release could not read Python's.
        CHECK(stack.released_frames.empty() == (mark.text != "new"));
        CHECK(std::ranges::all_of(stack.released_frames, &Frame::is_native));
    }
}

TEST_CASE("published offsets of an unknown form give native frames and the reason") {
    for (const auto& python : readable_pythons()) {
        CAPTURE(python);
        Tracee tracee(command(python, "unknown_offsets"));
        const auto mark = tracee.mark();
        const auto stack = Unwinder().stack(mark.pid, mark.tid);
        REQUIRE_FALSE(stack.frames.empty());
        CHECK(stack.frames[0].is_native() == (mark.text == "cleared"));
        if (mark.text == "cleared") CHECK_THAT(stack.note, has("have an unknown form"));
    }
}

TEST_CASE("asyncio's tasks wait where Python itself sees them") {
    for (const auto& python : readable_pythons()) {
        CAPTURE(python);
        Tracee tracee({python, "-Wignore", SOURCES "tasks.py"});
        Unwinder unwinder;
        int marks = 0;
        for (; const auto mark = tracee.next(); ++marks) {
            std::vector<std::string> found;
            for (const WaitingTasks& it : unwinder.tasks(mark->pid, {mark->tid}))
                found.insert(found.end(), it.count, as_python_prints(it.stack));
            std::ranges::sort(found);
            REQUIRE(fmt::format("{}", fmt::join(found, "\n")) == mark->text);
        }
        CHECK(marks == 3);
    }
}

TEST_CASE("Python's standard library does not lead") {
    for (const auto& python : readable_pythons()) {
        CAPTURE(python);
        const auto stack = first_stack(python, "standard_library");
        REQUIRE_FALSE(stack.frames.empty());
        CHECK_THAT(stack.frames[0].file, has("logging"));
        CHECK(leading_frame(stack)->function == "standard_library");
    }
}

TEST_CASE("the command that starts a worker of multiprocessing is not the user's code") {
    const auto stack = first_stack("/usr/bin/python3", "spawned");
    REQUIRE_FALSE(stack.released_frames.empty());
    CHECK(stack.frames.back().file == "<string>");
    CHECK(std::ranges::all_of(stack.frames, &Frame::runtime));
    CHECK_FALSE(stack.released_frames.back().runtime);
}

TEST_CASE("full detail has Python's frames and the interpreter's") {
    for (const auto& python : readable_pythons()) {
        CAPTURE(python);
        const auto stack = first_stack(python, "mark", Detail::all);
        REQUIRE(stack.frames.size() > 3);
        CHECK(stack.frames[0].function == "mark");
        CHECK(std::ranges::count(stack.frames, "PyEval_EvalCode", &Frame::function) == 1);
        CHECK(std::ranges::count(stack.frames, false, &Frame::runtime) == 2);
    }
}

TEST_CASE("a deep or damaged Python stack is cut, with a note") {
    for (const auto& python : readable_pythons()) {
        CAPTURE(python);
        const auto deep = first_stack(python, "deep");
        CHECK(deep.frames.size() == 512);
        CHECK_THAT(deep.note, has("only the innermost 512 Python calls"));
        const auto damaged = first_stack(python, "damaged");
        CHECK(damaged.frames.size() == 1);
        CHECK_THAT(damaged.note, has("a Python frame cannot be read"));
    }
}
