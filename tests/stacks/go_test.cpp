#include <algorithm>
#include <filesystem>

#include "stacks/unwinder.hpp"
#include "support/catch.hpp"
#include "support/skip.hpp"
#include "tracee.hpp"

using namespace faultrun::model;
using namespace faultrun::stacks;
using faultrun::test::skip;
using testing::Tracee;

namespace {

bool has_go() {
    return std::filesystem::exists(BUILT "inlined-go");
}

Stack go_stack(std::vector<std::string> command) {
    Tracee tracee(std::move(command));
    const auto mark = tracee.mark();
    return Unwinder().stack(mark.pid, mark.tid);
}

std::string as_go_prints(const Stack& stack) {
    std::string text;
    for (const auto& frame : stack.frames)
        text += frame.file + ":" + std::to_string(frame.line) + " " + frame.function + "\n";
    return text + stack.note;
}

}  // namespace

TEST_CASE("stripped Go has the frames that Go itself sees") {
    if (!has_go()) return skip("no Go compiler");
    const std::string program = GENERATE("inlined-go-stripped", "inlined-go-pie", "inlined-go-cgo");
    CAPTURE(program);
    Tracee tracee({BUILT + program});
    Unwinder unwinder;
    int marks = 0;
    for (; const auto mark = tracee.next(); ++marks) {
        const Stack stack = unwinder.stack(mark->pid, mark->tid);
        REQUIRE(as_go_prints(stack) == mark->text);
        // These were inlined into one function.
        CHECK(stack.frames.at(1).offset == stack.frames.at(2).offset);
    }
    CHECK(marks == 2);
}

TEST_CASE("Go's whole standard library is set apart") {
    if (!has_go()) return skip("no Go compiler");
    const std::string program = GENERATE("inlined-go", "inlined-go-stripped", "inlined-go-pie");
    CAPTURE(program);
    const Stack stack = go_stack({BUILT + program, "export"});
    REQUIRE_FALSE(stack.frames.empty());
    CHECK_THAT(stack.frames[0].function, has("encoding/csv."));
    CHECK(stack.frames[0].library);
    CHECK_FALSE(stack.frames[0].runtime);
    CHECK(leading_frame(stack)->function == "main.export");
}

TEST_CASE("stripped Go keeps its bare frames for signatures") {
    if (!has_go()) return skip("no Go compiler");
    const Stack stack = go_stack({BUILT "inlined-go-stripped"});
    REQUIRE(stack.released_frames.size() > 5);
    for (const Frame& frame : stack.released_frames)
        CHECK(frame == Frame{.module = "inlined-go-stripped", .offset = frame.offset});
    CHECK(go_stack({BUILT "inlined-go"}).released_frames.empty());
}

TEST_CASE("a write by Go's HTTP client leads with the line that made the request") {
    if (!has_go()) return skip("no Go compiler");
    Tracee tracee({BUILT "client-go"});
    Unwinder unwinder;
    std::set<std::string> functions;
    for (int i = 0; i < 2; ++i) {
        const auto mark = tracee.mark();
        const Stack stack = unwinder.stack(mark.pid, mark.tid);
        CHECK(has_function(stack, "net/http.(*persistConn).writeLoop"));
        REQUIRE(leading_frame(stack)->line == std::stoi(mark.text));
        functions.insert(leading_frame(stack)->function);
        CHECK(own_frame(unwinder.stack(mark.pid, mark.tid, Detail::all)) == nullptr);
    }
    CHECK(functions == std::set<std::string>{"main.main", "main.other"});
}

TEST_CASE("a stack goes on from C into the Go that called it") {
    if (!has_go()) return skip("no Go compiler");
    const Stack stack = go_stack({BUILT "calls-c-go"});
    CHECK(has_function(stack, "main.save"));
    CHECK(stack.frames.back().function == goroutine_end);
    CHECK(stack.note.empty());
    REQUIRE_FALSE(stack.released_frames.empty());
    const auto last =
        std::ranges::find(stack.frames, stack.released_frames.back().offset, &Frame::offset);
    REQUIRE(last != stack.frames.end());
    CHECK(last->function == "runtime.asmcgocall");
}
