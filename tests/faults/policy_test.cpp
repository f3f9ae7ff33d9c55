// Selectors, timing and book-keeping, with no process.

#include <algorithm>
#include <utility>

#include "faults/disk/page_ledger.hpp"
#include "faults/engine/injector.hpp"
#include "faults/engine/matcher.hpp"
#include "faults/engine/stable_path.hpp"
#include "scenario/load.hpp"
#include "support/catch.hpp"

using namespace faultrun;
using trace::Call;
using trace::Caller;
using trace::Target;

namespace {

struct Fake final : trace::World, faults::Host {
    std::vector<std::function<void()>> timers;
    std::vector<Caller> running;
    std::vector<int> signals;

    void ring() {
        for (const auto& timer : std::exchange(timers, {})) timer();
    }

    void at(Time, std::function<void()> action) override { timers.push_back(std::move(action)); }
    std::vector<Caller> threads() const override { return {}; }
    std::vector<Caller> processes() const override { return running; }
    std::optional<Caller> parent_of(pid_t) const override { return {}; }
    std::vector<Target> descriptors(const Caller&) override { return {}; }
    const Call* call_in_progress(pid_t, std::uint64_t) const override { return nullptr; }
    void signal_process(pid_t, int signal, pid_t) override { signals.push_back(signal); }
    void signal_thread(const Caller&, int) override {}
    Time now() const override { return Clock::now(); }
    void on_readable(int, std::function<bool()>) override {}
    std::optional<trace::Target> descriptor(const trace::Caller&, int) override { return {}; }
    void name_socket(trace::FileId, const std::string&, const std::string&) override {}
    void activate_plan(std::size_t) override {}
    void pause() override {}
    void in_process(pid_t, std::function<void(trace::Remote&)>) override {}
    void cut_transfers(trace::FileId) override {}

    void matched(std::size_t, const Caller&, const Target*) override {}
    void injected(std::size_t, const Call&, const Target*, const CallResult&,
                  std::uint64_t) override {}
    void event_began(std::size_t, const Target*) override {}
    void event_ended(std::size_t) override {}
    void caused_signal(int) override {}
    void notice(const std::string&) override {}
    void stop_draining(trace::FileId) override {}
    bool stack_matches(const Caller&, std::string_view glob) override { return glob == "flush"; }
};

Call a_write(const Target& target = {
                 .type = Target::Type::regular, .fd = 5, .path = "/run/logs/a.txt"}) {
    Call call;
    call.caller = {10, 11, "1.2", 2, "python3", "train"};
    call.syscall = sys::find_syscall("writev");
    call.targets = std::vector{target};
    call.thread_name = std::string("writer");
    return call;
}

bool selects(const std::string& selector, const Call& call = a_write()) {
    Fake fake;
    return faults::Matcher(scenario::parse_inject("EIO " + selector).selector, "/run")
        .match(call, fake)
        .has_value();
}

// What a write of ten bytes gets: I for EIO, S for ENOSPC.
char letter(faults::Injector& injector) {
    const Call call = a_write();
    const trace::Decision decision = injector.call_started(call);
    const auto* given = std::get_if<trace::Return>(&decision.action);
    injector.call_returned(call, given != nullptr ? given->result : 10);
    return given == nullptr ? '.' : given->result == -EIO ? 'I' : 'S';
}

// One letter per write. A line of output follows the second, and the timers go off after the third.
std::string hits(const std::vector<std::string>& texts, int count = 6, std::uint64_t seed = 1) {
    std::vector<model::Fault> list(texts.size());
    std::ranges::transform(texts, list.begin(), scenario::parse_inject);
    Fake fake;
    faults::Injector injector(list, {.directory = "/run", .seed = seed, .totals = {6}}, fake, fake);
    injector.start();
    std::string letters;
    for (int i = 1; i <= count; ++i) {
        letters += letter(injector);
        if (i == 2) injector.output_line("step 2");
        if (i == 3) fake.ring();
    }
    return letters;
}

}  // namespace

TEST_CASE("each selector takes what it names and nothing else") {
    for (const char* text : {"call=write", "syscall=writev", "path=logs", "path=**/*.txt", "fd=4,5",
                             "kind=file", "process=1.*", "process=1.**", "program=py*",
                             "program=train", "thread=other", "thread=wri*", "stack=flush"}) {
        INFO(text);
        CHECK(selects(text));
    }
    for (const char* text : {"call=read", "syscall=write", "path=log", "path=*.txt", "fd=4",
                             "fd=stdout", "kind=pipe", "process=1", "process=1.*.*", "program=sh",
                             "thread=main", "stack=main", "address=*:80", "fd=5 path=other"}) {
        INFO(text);
        CHECK_FALSE(selects(text));
    }
    const Call socket =
        a_write({.type = Target::Type::socket, .fd = 5, .peer = std::string("[::1]:80")});
    CHECK(selects("address=localhost:80", socket));
    CHECK_FALSE(selects("address=*:8080", socket));
    const Call drained =
        a_write({.type = Target::Type::pipe, .fd = 7, .stream = 1, .drained = true});
    CHECK(selects("fd=stdout", drained));
    CHECK_FALSE(selects("kind=pipe", drained));
}

TEST_CASE("timing chooses the calls") {
    CHECK(hits({"EIO"}) == "I.....");
    CHECK(hits({"EIO nth=3 times=2"}) == "..II..");
    CHECK(hits({"EIO nth=last"}) == ".....I");
    CHECK(hits({"EIO nth=2 after.nth=2 after.call=write"}) == "...I..");
    CHECK(hits({"EIO after.bytes=25 after.call=write times=forever"}) == "...III");
    CHECK(hits({"EIO after.output=step until.time=1s times=forever"}) == "..I...");
    CHECK(hits({"EIO after.time=1s"}) == "...I..");
    CHECK(hits({"EIO nth=2", "ENOSPC times=3"}) == "SIS...");
}

TEST_CASE("for counts from the first hit, or from `after`") {
    CHECK(hits({"EIO for=1s"}) == "III...");
    CHECK(hits({"EIO nth=2 for=1s"}) == ".II...");
    CHECK(hits({"EIO nth=4 for=1s"}) == "...III");
    CHECK(hits({"EIO after.output=step for=1s"}) == "..I...");
    CHECK(hits({"EIO for=forever"}) == "IIIIII");
}

TEST_CASE("faults count no call in another phase, before `ready` or in a pause") {
    Fake fake;
    const std::vector list{scenario::parse_inject("EIO nth=2"), [] {
                               model::Fault fault = scenario::parse_inject("ENOSPC");
                               fault.timing.during = model::Phase::recover;
                               return fault;
                           }()};
    faults::Injector injector(list, {.directory = "/run", .awaits_ready = true}, fake, fake);
    injector.start();
    CHECK(letter(injector) == '.');
    injector.program_is_ready();
    CHECK(letter(injector) == '.');
    injector.pause(faults::Pause::calls);
    CHECK(letter(injector) == '.');
    injector.pause(faults::Pause::none);
    CHECK(letter(injector) == 'I');
    CHECK(injector.tallies().at(1).matched == 0);

    faults::Injector recovery(list, {.directory = "/run", .phase = model::Phase::recover}, fake,
                              fake);
    CHECK(letter(recovery) == 'S');
    CHECK(letter(recovery) == '.');
}

TEST_CASE("a server's cancel is sent at its trigger, or when a pause ends") {
    Fake fake;
    fake.running = {{.pid = 10, .tid = 10, .process = "1"}};
    const bool is_server = GENERATE(true, false);
    faults::Injector injector({scenario::parse_inject("cancel after.time=1s kill_after=1s")},
                              {.directory = "/run", .is_server = is_server}, fake, fake);
    injector.start();
    injector.pause(faults::Pause::all);
    fake.ring();
    CHECK(fake.signals.empty());
    injector.pause(faults::Pause::none);
    fake.ring();
    CHECK(fake.signals == (is_server ? std::vector{SIGTERM, SIGKILL} : std::vector<int>{}));
}

TEST_CASE("local takes a wildcard for each address that it stands for") {
    const auto takes = [](const std::string& pattern, const std::string& address) {
        return faults::AddressPattern(pattern, "/run").matches_local(address);
    };
    CHECK(takes("[::1]:80", "[::]:80"));
    CHECK(takes("0.0.0.0:80", "127.0.0.2:80"));
    CHECK(takes("*:80", "0.0.0.0:80"));
    CHECK_FALSE(takes("[::1]:80", "0.0.0.0:80"));
    CHECK_FALSE(takes("127.0.0.1:80", "0.0.0.0:8080"));
    CHECK_FALSE(takes("127.0.0.1:80", "127.0.0.2:80"));
    CHECK_FALSE(takes("*:*", "unix:/run/s"));
}

TEST_CASE("probability follows the seed") {
    const std::string first = hits({"EIO probability=0.25"}, 1000, 1);
    CHECK(first == hits({"EIO probability=0.25"}, 1000, 1));
    CHECK(first != hits({"EIO probability=0.25"}, 1000, 2));
    CHECK(std::abs(std::ranges::count(first, 'I') - 250) < 50);
}

TEST_CASE("the ledger counts whole pages") {
    faults::PageLedger ledger(5000);
    const trace::FileId file{1, 1};
    ledger.enter(file, {{0, 100}});
    CHECK(ledger.room_for(file, {100, 100000}) == 3 * 4096 - 100);
    ledger.take(file, {100, 4097});
    CHECK(ledger.free_bytes() == 4096);
    ledger.release(file, {1, 8192});
    CHECK(ledger.free_bytes() == 8192);
    ledger.forget(file);
    CHECK(ledger.free_bytes() == 12288);
}

TEST_CASE("paths are named so that they match in the next run") {
    CHECK(faults::stable_glob("ev.1700000000.box.42.7", {42}, "box") == "ev.*.*.*.7");
    CHECK(faults::relative_to("/run", "/runs/a") == "/runs/a");
    CHECK(faults::PathPattern("disk?", "/a[1]").root_of("/a[1]/disk2/f") == "/a[1]/disk2");
}

TEST_CASE("a placeholder's name gives back the path of its file") {
    CHECK(faults::former_path("/memfd:" + faults::placeholder_name("0-3", "/a/b")) == "/a/b");
    CHECK(faults::former_path("/memfd:cache./a/b") == "/memfd:cache./a/b");
    CHECK(faults::placeholder_name("0-3", std::string(4000, '/')).size() == 249);
}
