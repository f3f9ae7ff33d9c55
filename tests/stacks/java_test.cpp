#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "stacks/unwinder.hpp"
#include "support/catch.hpp"
#include "support/faultrun.hpp"
#include "support/skip.hpp"
#include "sys/lookup.hpp"
#include "sys/text.hpp"
#include "tracee.hpp"

using namespace faultrun::model;
using namespace faultrun::stacks;
using faultrun::test::Ran;
using faultrun::test::skip;
using faultrun::test::Workspace;
using testing::Tracee;

namespace {

using Words = std::vector<std::string>;

bool has_java() {
    return std::filesystem::exists(BUILT "app.jar");
}

/// Those that have virtual threads. scripts/test installs them.
Words newer_javas() {
    Words all;
    for (const std::string name : {"java21", "java25"}) {
        const auto path = std::filesystem::path(TOOLS) / name / "bin/java";
        if (std::filesystem::exists(path)) all.push_back(path);
    }
    if (const char* more = std::getenv("FAULTRUN_TEST_JAVAS")) {
        for (const auto path : faultrun::sys::split(more, ':')) all.emplace_back(path);
    }
    return all;
}

Words javas() {
    Words all = newer_javas();
    all.emplace_back("java");
    return all;
}

Words java_command(const std::string& java, const std::string& words) {
    Words command{java, "-XX:-UsePerfData"};
    for (const auto word : faultrun::sys::split(words, ' ')) command.emplace_back(word);
    return command;
}

Words jar_command(const std::string& java, const std::string& flags, const Words& arguments) {
    Words command = java_command(java, flags + " -jar");
    command.emplace_back(BUILT "app.jar");
    command.insert(command.end(), arguments.begin(), arguments.end());
    return command;
}

/// With these, the program waits for each compilation, so its hot code is certain to be compiled.
std::string compiled_by(const std::string& compiler) {
    return compiler +
           " -Xbatch -XX:CompileThresholdScaling=0.05 -XX:CompileCommand=quiet"
           " -XX:CompileCommand=dontinline,app.Frames::trace"
           " -XX:CompileCommand=dontinline,app.Frames::loadShape"
           " -XX:CompileCommand=compileonly,app.*::*"
           " -XX:CompileCommand=compileonly,java.io.FileOutputStream::*";
}

std::string any_compiler() {
    return GENERATE(std::string("-Xint"), compiled_by("-XX:TieredStopAtLevel=1"),
                    compiled_by("-XX:-TieredCompilation"));
}

std::string as_java_prints(const Stack& stack) {
    std::string text;
    for (const auto& frame : stack.frames) {
        text += frame.function + " " + std::string(faultrun::sys::base_name(frame.file)) + ":" +
                std::to_string(frame.line) + "\n";
    }
    return text + stack.note;
}

void check_java_marks(const Words& command, int expected_marks) {
    CAPTURE(command);
    Tracee tracee(command);
    Unwinder unwinder;
    int marks = 0;
    for (; const auto mark = tracee.next(); ++marks) {
        Stack stack = unwinder.stack(mark->pid, mark->tid);
        CAPTURE(marks, stack.note);
        // The mark was made before these two calls.
        REQUIRE(stack.frames.size() > 2);
        REQUIRE(stack.frames[0].function == "java.io.FileOutputStream.writeBytes");
        REQUIRE(stack.frames[1].function == "java.io.FileOutputStream.write");
        stack.frames.erase(stack.frames.begin(), stack.frames.begin() + 2);
        REQUIRE(as_java_prints(stack) == mark->text);
    }
    CHECK(marks == expected_marks);
}

Stack java_stack(const Words& command, Detail detail = Detail::leading) {
    Tracee tracee(command);
    const auto mark = tracee.mark();
    return Unwinder().stack(mark.pid, mark.tid, detail);
}

std::string origins(const Stack& stack) {
    std::string text;
    for (const Frame& it : stack.frames) text += it.runtime ? "jdk " : it.library ? "jar " : "own ";
    return text;
}

}  // namespace

TEST_CASE("Java frames are those that Java itself sees") {
    if (!has_java()) return skip("no JDK");
    const std::string flags = any_compiler();
    for (const auto& java : javas()) check_java_marks(jar_command(java, flags, {"shapes"}), 7);
}

TEST_CASE("a Java virtual thread has its own frames, those in the heap too") {
    if (!has_java() || newer_javas().empty()) return skip("no JDK 21 or later");
    const std::string flags = any_compiler();
    for (const auto& java : newer_javas())
        check_java_marks(jar_command(java, flags, {"virtual"}), 3);
}

TEST_CASE("a Java thread that computes has its method, and its callers' lines") {
    if (!has_java()) return skip("no JDK");
    // The other threads are held, so the JVM must have no cause for a safepoint.
    const std::string flags = any_compiler() +
                              " -XX:+UseSerialGC -XX:+UnlockDiagnosticVMOptions"
                              " -XX:GuaranteedSafepointInterval=0";
    Tracee tracee(jar_command("java", flags, {"spin"}));
    const auto mark = tracee.mark();
    const std::string callers = mark.text.substr(mark.text.find("app.Frames.spin"));
    Unwinder unwinder;
    for (int steps = 0, in_loop = 0; in_loop < 50; ++steps) {
        REQUIRE(steps < 50000);
        tracee.step();
        if (steps % 7 != 0) continue;
        const Stack stack = unwinder.stack(mark.pid, mark.tid);
        if (stack.frames.at(0).function != "app.Frames.compute") continue;
        REQUIRE(as_java_prints(stack) == "app.Frames.compute Frames.java:0\n" + callers);
        ++in_loop;
    }
}

TEST_CASE("Java's libraries are the jars other than the main class's") {
    if (!has_java()) return skip("no JDK");
    const std::string heap =
        GENERATE("-XX:+UseSerialGC", "-XX:+UseZGC",
                 "-XX:+IgnoreUnrecognizedVMOptions -XX:+UnlockExperimentalVMOptions "
                 "-XX:+UseCompactObjectHeaders -XX:-CompactStrings -Xshare:off");
    for (const auto& java : javas()) {
        CAPTURE(java, heap);
        const Stack stack = java_stack(jar_command(java, heap + " -Xmx64m", {"save", "/dev/null"}));
        CHECK(origins(stack) == "jdk jdk jar own ");
        CHECK(leading_frame(stack)->file == "app/Frames.java");
    }
}

TEST_CASE("Java classes on the class path are the user's in a folder or beside the main class") {
    if (!has_java()) return skip("no JDK");
    const auto origins_with = [](const std::string& path) {
        return origins(java_stack(
            {"java", "-XX:-UsePerfData", "-cp", path, "app.Frames", "save", "/dev/null"}));
    };
    CHECK(origins_with(BUILT "lib.jar:" BUILT "app.jar") == "jdk jdk jar own ");
    CHECK(origins_with(BUILT "lib.jar:" BUILT "java-classes") == "jdk jdk jar own ");
    CHECK(origins_with(BUILT "java-classes") == "jdk jdk own own ");
}

TEST_CASE("a Java stack keeps its native frames for signatures and selectors") {
    if (!has_java()) return skip("no JDK");
    const Words command = jar_command("java", "-Xint", {"mark"});
    const Stack stack = java_stack(command);
    REQUIRE_FALSE(stack.released_frames.empty());
    CHECK(stack.released_frames[0].module == "libjava.so");
    const Stack all = java_stack(command, Detail::all);
    CHECK(has_function(all, "app.Frames.mark"));
    CHECK(std::ranges::count(all.frames, "libjava.so", &Frame::module) > 0);
}

TEST_CASE("a deep Java stack is cut, with a note") {
    if (!has_java()) return skip("no JDK");
    const Stack stack = java_stack(jar_command("java", "-Xint", {"deep"}));
    CHECK(stack.frames.size() == 512);
    CHECK_THAT(stack.note, has("only the innermost 512 Java calls"));
}

TEST_CASE("an older Java gives native frames and the reason") {
    const std::string java = TOOLS "java11/bin/java";
    if (!has_java() || !std::filesystem::exists(java)) return skip(java + " is not installed");
    const Stack stack = java_stack(jar_command(java, "-Xint", {"mark"}));
    REQUIRE_FALSE(stack.frames.empty());
    CHECK(stack.frames[0].module == "libjava.so");
    CHECK_THAT(stack.note, has("Java 11 is not supported"));
}

TEST_CASE("the user's line leads the story of a Java program") {
    if (!has_java()) return skip("no JDK");
    const Workspace here;
    const Ran ran =
        here.shell("faultrun --inject 'ENOSPC call=write stack=lib.Store.save' -- java -jar '" BUILT
                   "app.jar' save out.txt");
    const Stack stack = java_stack(jar_command("java", "-Xint", {"save", "/dev/null"}));
    const auto place = "Frames.java:" + std::to_string(stack.frames.back().line);
    CHECK_THAT(ran.out + ran.err, has("ENOSPC at write of out.txt"));
    CHECK_THAT(ran.out + ran.err, has("(main), " + place + " app.Frames.main"));
    // The exception's trace begins in the JDK, and goes on in the library's jar.
    CHECK_THAT(here.read("reports/java-with-enospc/report.json"),
               has(R"("location": ")" + place + '"'));
}
