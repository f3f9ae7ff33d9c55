#include <cerrno>
#include <csignal>

#include "scenario/support.hpp"

namespace faultrun::scenario::test {

using namespace std::chrono_literals;
using F = sys::Family;

TEST_CASE("each fault has its options and their defaults") {
    const auto effect = [](const char* text) { return parse_inject(text).effect; };
    CHECK(effect("ewouldblock") == Effect(Errno{EAGAIN}));
    CHECK(effect("short") == Effect(Short{}));
    CHECK(effect("short bytes=1.5KiB") == Effect(Short{1536}));
    CHECK(effect("delay for=250ms") == Effect(Delay{250ms}));
    CHECK(effect("delay for=forever") == Effect(Delay{forever}));
    CHECK(effect("cancel") == Effect(Cancel{SIGTERM}));
    CHECK(effect("cancel signal=usr1 target=Group blocked=2") ==
          Effect(Cancel{SIGUSR1, Cancel::Target::group, 2s}));
    CHECK(effect("disk-full bytes=1MB") == Effect(DiskFull{1'000'000}));
    for (const std::string name :
         {"mount-lost", "disk-full", "reader-gone", "peer-reset", "peer-closed"}) {
        const Fault fault = parse_inject(name + " path=a");
        CHECK(effect_name(fault.effect) == name);
        CHECK(is_event(fault.effect));
    }
    CHECK_FALSE(is_event(effect("cancel")));
}

TEST_CASE("faults count their default families") {
    const auto families = [](const char* text) { return parse_inject(text).selector.families; };
    for (const char* text : {"EPIPE", "ENOSPC", "EDQUOT", "EFBIG", "disk-full", "reader-gone"}) {
        CHECK(families(text) == std::vector{F::write});
    }
    for (const char* text : {"ENOENT", "EACCES", "EMFILE", "ENFILE", "EROFS"}) {
        CHECK(families(text) == std::vector{F::open});
    }
    for (const char* text : {"ECONNREFUSED", "EHOSTUNREACH", "ENETUNREACH"}) {
        CHECK(families(text) == std::vector{F::connect});
    }
    for (const char* text : {"cancel", "EINTR", "ECANCELED"}) {
        CHECK(families(text) == std::vector{F::read, F::write, F::wait, F::accept, F::connect});
    }
    for (const char* text :
         {"EIO", "short", "delay for=1", "peer-reset", "EPIPE call=[read, write]"}) {
        CHECK(families(text) == std::vector{F::read, F::write});
    }
    CHECK(families("mount-lost path=a") == std::vector{F::open, F::read, F::write, F::sync});
    CHECK(families("EIO syscall=fsync").empty());
}

TEST_CASE("selectors are put in the form that matching expects") {
    const Selector s = parse_inject(
                           "EIO syscall=Read,fsync path='./my logs/' fd=stderr,010 kind=FILE "
                           "process=1.** program=py* thread=Main stack=\"it's\"")
                           .selector;
    CHECK(s.syscalls ==
          std::vector{sys::find_syscall("read")->number, sys::find_syscall("fsync")->number});
    CHECK(s.streams == std::vector{Stream::err});
    CHECK(s.descriptors == std::vector{10});
    CHECK(s.kind == Kind::file);
    CHECK(Argv{s.path, s.process, s.program, s.thread, s.stack} ==
          Argv{"my logs", "1.**", "py*", "main", "it's"});
    const auto address = [](const std::string& a) {
        return parse_inject("EIO address=" + a).selector.address;
    };
    CHECK(address("[0:0::0001]:080") == "[::1]:80");
    CHECK(address("LocalHost:*") == "localhost:*");
    CHECK(address("UNIX:My*.sock") == "unix:My*.sock");
    CHECK(parse_inject("EIO path=${A},b").selector.path == "${A},b");
}

TEST_CASE("timing and triggers are read") {
    const auto timing = [](const std::string& text) { return parse_inject("EIO " + text).timing; };
    CHECK(timing("") == Timing{});
    CHECK(timing("nth=1_000 times=Forever") == Timing{.nth = 1000, .times = unlimited});
    CHECK(timing("nth=last") == Timing{.last = true});
    CHECK(timing("probability=25%") == Timing{.times = unlimited, .probability = 0.25});
    CHECK(timing("probability=.5 times=3") == Timing{.times = 3, .probability = 0.5});
    CHECK(timing("until.time=2s").until == Trigger(TimeTrigger{2s}));
    for (const char* text :
         {R"(after.output='step \d')", R"(after={output: step \d})",
          R"(after="{output: 'step \d'}")", R"(after.output=$'step\x20\x5cd')"}) {
        CHECK(timing(text).after == Trigger(OutputTrigger{"step \\d"}));
    }
    CHECK(timing("after={output: 'it''s }'} nth=2").after == Trigger(OutputTrigger{"it's }"}));
    const auto call = std::get<CallTrigger>(timing("after.path=x after.bytes=1kB").after.value());
    CHECK(call.selector.families == std::vector{F::read, F::write});
    CHECK(call.selector.path == "x");
    CHECK(call.bytes == 1000U);
}

TEST_CASE("a mistake in --inject gets the text and a caret") {
    CHECK_THROWS_WITH(parse_inject("EIO call=read,wrte"),
                      "--inject:1:15: unknown family of calls 'wrte'\n"
                      "    1 | EIO call=read,wrte\n"
                      "      |               ^ did you mean 'write'?");
}

TEST_CASE("faults that are wrong, or can never fire, are refused with the reason") {
    const std::vector<std::pair<const char*, const char*>> cases{
        {" ", "no fault here"},
        {"path=x", "name must come first"},
        {"EIO nth = 2", "not key=value"},
        {"EIO path='a", "never closed"},
        {"EIO path=$'\\q'", "must start \\xNN"},
        {"EIO after={time: 2s", "never closed"},
        {"EIO nth=1 NTH=2", "duplicate key"},
        {"EIO path=", "has no value"},
        {"SIGINT", "inject 'cancel'"},
        {"disk_full", "'disk-full'?"},
        {"EIO signal=INT", "it goes with cancel"},
        {"EIO output=x", "under a fault's 'after'"},
        {"delay", "needs 'for'"},
        {"cancel signal=TREM", "'SIGTERM'?"},
        {"short bytes=0", "no bytes"},
        {"short bytes=4k", "KB or KiB"},
        {"EIO call=fsync", "its family, 'sync'"},
        {"EIO syscall=wait", "give it as 'call'"},
        {"EIO call=read syscall=read", "cannot be used together"},
        {"EIO fd=out.txt", "a file is a 'path'"},
        {"EIO address=db:5432", "not an IP address"},
        {"EIO address=*:70000", "no valid port"},
        {"EIO address=6379", "not an address"},
        {"EIO process=2", "not a lineage"},
        {"EIO process=1.0", "not a lineage"},
        {"EIO program=/bin/sh", "base name"},
        {"EIO nth=0", "counted from 1"},
        {"EIO nth=1.000", "decimals or thousands"},
        {"EIO times=forver", "'forever'?"},
        {"EIO probability=0", "never comes"},
        {"EIO probability=10", "not a probability"},
        {"EIO after=2s", "must be a trigger"},
        {"EIO after.output=(", "not a regex"},
        {"EIO after.time=1 after.path=a", "cannot go with 'time'"},
        {"EIO after.nth=1 after.bytes=1", "not both"},
        {"EIO after.call=open after.bytes=1", "move no bytes"},
        {"EIO after.time=2 until.time=1", "ends before it begins"},
        {"short call=write,open", "only reads and writes"},
        {"EIO kind=file address=*:1", "a file has no address"},
        {"EIO path=a address=*:1", "has no path"},
        {"ENOENT fd=3", "counts 'open' calls"},
        {"EIO syscall=futex path=a", "no file or descriptor"},
        {"ECONNREFUSED kind=pipe", "sockets only"},
        {"cancel target=parent process=1", "no parent"},
        {"reader-gone kind=file", "happens to a pipe"},
        {"peer-reset kind=pipe", "happens to a socket"},
        {"peer-slow", "needs 'latency'"},
        {"peer-slow latency=0", "changes nothing"},
        {"peer-silent direction=out", "unknown direction"},
        {"peer-silent latency=1", "it goes with peer-slow"},
        {"peer-down local=*:1", "takes 'address', not 'local'"},
        {"peer-closed unread=drop", "it goes with peer-reset"},
        {"disk-full address=*:1", "happens to a file"},
        {"reader-gone call=connect", "happens to a pipe"},
        {"peer-closed until.time=1", "cannot be undone"},
        {"disk-full times=2", "happens once"},
        {"mount-lost", "needs 'path'"},
        {"disk-full after.time=1", "needs 'path'"},
    };
    for (const auto& one : cases) {
        CAPTURE(one.first);
        CHECK_THROWS_WITH(parse_inject(one.first), has(one.second));
    }
    for (const char* text :
         {"disk-full after.time=1 nth=2", "mount-lost path=a times=forever", "peer-reset times=3",
          "cancel call=wait kind=pipe", "EIO call=stat fd=3"}) {
        CHECK_NOTHROW(parse_inject(text));
    }
}

}  // namespace faultrun::scenario::test
