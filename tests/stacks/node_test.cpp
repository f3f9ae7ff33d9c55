#include <algorithm>

#include "nodes.hpp"
#include "stacks/unwinder.hpp"
#include "support/catch.hpp"
#include "tracee.hpp"

using namespace faultrun::model;
using namespace faultrun::stacks;
using faultrun::test::Node;
using faultrun::test::supported_nodes;
using testing::Tracee;

namespace {

// V8's trace begins at the function that asked for it, and names Node's functions in its own way.
std::string as_v8_prints(const Stack& stack) {
    std::string text;
    for (const auto& frame : stack.frames) {
        if (text.empty() && frame.runtime) continue;
        text += frame.file + ":" + std::to_string(frame.line) + " " +
                (frame.runtime ? "" : frame.function) + "\n";
    }
    return text + stack.note;
}

void check_node_marks(const Node& node, const std::string& way, int expected_marks,
                      const std::vector<std::string>& flags = {}) {
    CAPTURE(node.path, way);
    std::vector<std::string> command{node.path};
    command.insert(command.end(), flags.begin(), flags.end());
    command.insert(command.end(), {SOURCES "frames.js", way});
    Tracee tracee(command);
    Unwinder unwinder;
    int marks = 0;
    for (; const auto mark = tracee.next(); ++marks)
        CHECK(as_v8_prints(unwinder.stack(mark->pid, mark->tid)) == mark->text);
    CHECK(marks == expected_marks);
}

Stack first_node_stack(const std::string& node, const std::string& way) {
    Tracee tracee({node, SOURCES "frames.js", way});
    const auto mark = tracee.mark();
    return Unwinder().stack(mark.pid, mark.tid);
}

}  // namespace

TEST_CASE("Node's interpreted frames are those that V8 itself sees") {
    for (const Node& node : supported_nodes()) {
        check_node_marks(node, "shapes", 10);
        check_node_marks(node, "worker", 1);
    }
}

TEST_CASE("Node's compiled and inlined frames are those that V8 itself sees") {
    const std::string natives = "--allow-natives-syntax";
    for (const Node& node : supported_nodes()) {
        check_node_marks(node, "sparkplug", 7, {natives});
        check_node_marks(node, "turbofan", 5, {natives});
        if (node.version >= 23) check_node_marks(node, "maglev", 5, {natives});
        check_node_marks(node, "hot", 20);
    }
}

TEST_CASE("Node's own modules do not lead, and no trace need have been asked for") {
    for (const Node& node : supported_nodes()) {
        CAPTURE(node.path);
        const Stack stack = first_node_stack(node.path, "unasked");
        REQUIRE(stack.frames.size() > 2);
        CHECK(stack.frames[0].file == "node:fs");
        CHECK(stack.frames[0].runtime);
        CHECK(describe(*leading_frame(stack)) == "frames.js:119 unasked");
        CHECK(std::ranges::all_of(stack.released_frames, &Frame::is_native));
        CHECK_FALSE(stack.released_frames.empty());
    }
}

TEST_CASE("a deep Node stack is cut, with a note") {
    const std::vector<Node> nodes = supported_nodes();
    if (nodes.empty()) return;
    const Stack stack = first_node_stack(nodes.back().path, "deep");
    CHECK(stack.frames.size() > 400);
    CHECK_THAT(stack.note, has("JavaScript calls are shown"));
}

TEST_CASE("another version of Node gives native frames and the reason") {
    const std::string node = TOOLS "node25/bin/node";
    if (!std::filesystem::exists(node)) return faultrun::test::skip(node + " is not installed");
    const Stack stack = first_node_stack(node, "unasked");
    REQUIRE_FALSE(stack.frames.empty());
    CHECK(stack.frames[0].is_native());
    CHECK_THAT(stack.note, has("is not supported (only Node 18 to 24)"));
}
