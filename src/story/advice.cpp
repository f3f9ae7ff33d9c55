// What a program's author might change. Each line rests on something that was seen.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "story/evidence.hpp"
#include "story/power_cut.hpp"
#include "story/sections.hpp"
#include "story/setbacks.hpp"
#include "sys/lookup.hpp"
#include "sys/names.hpp"
#include "sys/text.hpp"

namespace faultrun::story {

namespace {

using Lines = std::vector<std::string>;
using sys::Family;

constexpr std::size_t faults_advised_on = 3;

template <class Effect>
const Effect* effect_as(const JudgedRun& judged, const Injection& hit) {
    return std::get_if<Effect>(&judged.scenario.faults.at(hit.fault).effect);
}

Family family_of(const Injection& hit) {
    const sys::Syscall* syscall = sys::find_syscall(hit.syscall);
    return syscall != nullptr ? syscall->family : Family::none;
}

// Which of several faults did the harm is not known, so each gets a line of its own.
Lines for_each_fault(const JudgedRun& judged,
                     std::string (*advise)(const JudgedRun&, const Injection&)) {
    Lines lines;
    for (std::size_t i = 0; i < judged.run.faults.size(); ++i) {
        const Injection* hit = telling_injection(judged, i);
        if (hit == nullptr) continue;
        if (std::string line = advise(judged, *hit); !sys::contains(lines, line))
            lines.push_back(std::move(line));
        if (lines.size() == faults_advised_on) break;
    }
    return lines;
}

// The first thread or child to die or fail, or else the first thread to end that a fault had hit.
std::optional<Casualty> first_to_end(const Launch& launch) {
    if (const std::vector<Casualty> lost = casualties(launch); !lost.empty()) return lost.front();
    for (const TimelineEvent& step : launch.timeline) {
        if (step.as<ThreadEnded>() != nullptr &&
            std::ranges::count(launch.injections, step.thread, &Injection::thread) > 0)
            return Casualty{.is_thread = true, .id = step.thread};
    }
    return std::nullopt;
}

// It names a wait that nothing will end, if there is one.
Lines for_endless_wait(const Launch& launch) {
    const auto waiting_for = [&](Wait::For what) {
        return std::ranges::find_if(launch.blocked, [&](auto& it) { return it.wait.what == what; });
    };
    if (const auto held = waiting_for(Wait::For::injected_delay); held != launch.blocked.end()) {
        return {
            fmt::format("the {} of thread {} can stall for ever: let nobody wait for it "
                        "without a deadline",
                        held->syscall, held->thread.text())};
    }
    if (const auto stopped = waiting_for(Wait::For::continuation);
        stopped != launch.blocked.end()) {
        return {
            fmt::format("process {} is stopped, and nothing continued it: if it reads the "
                        "terminal, give it a `stdin`",
                        stopped->thread.process)};
    }
    return {};
}

// An idle server's threads wait without a deadline, and rightly so. Empty if it is in a deadlock.
std::string for_hung_server(const JudgedRun& judged) {
    const Launch& launch = judged.program();
    if (launch.stopped) {
        return fmt::format(
            "have {} end every wait, and give unfinished requests a deadline; if another signal "
            "ends this server, name it in `stop`",
            sys::signal_name(judged.scenario.stop));
    }
    if (launch.ending == Ending::exited)
        return "the workload still waits after the server's end: give its waits a deadline";
    if (launch.ending == Ending::deadlock) return "";
    if (launch.stage == Stage::ready)
        return "a server that cannot finish starting should try again, or exit with a failure";
    if (only_awaits_connections(launch)) {
        return "the server waits for new connections while a client may still wait for it: answer "
               "or close each connection on every path, that of an error too";
    }
    return "look above for a wait that holds up a request, and give it a deadline";
}

Lines for_hang(const JudgedRun& judged) {
    const Launch& launch = judged.program();
    if (Lines lines = for_endless_wait(launch); !lines.empty()) return lines;
    if (judged.scenario.is_server()) {
        if (std::string line = for_hung_server(judged); !line.empty()) return {std::move(line)};
    }
    if (launch.blocked.empty() || !workload_hint(judged).empty()) return {};
    if (const auto ended = first_to_end(launch)) {
        return {ended->name() + " ended, and others still wait: if they wait for it, " +
                (ended->is_thread ? "have it wake them, or pass on its error, on every way out"
                                  : "watch for its end, then retry or fail its work")};
    }
    const bool all_timed = std::ranges::all_of(launch.blocked, [](const BlockedThread& it) {
        return it.syscall.empty() || it.wait.what == Wait::For::timer || it.wait.has_timeout;
    });
    if (all_timed)
        return {"each wait above ends by itself: if a loop repeats it, give the loop a deadline"};
    return {std::string("give a deadline to the waits above that have none") +
            (launch.injections.empty() ? "" : ", or wake them on the path that handles the fault")};
}

std::string for_busy_loop(const Launch& launch) {
    if (!launch.activity.repeating) {
        return "if a loop spins without waiting, look for an end of file or an error that it "
               "takes for 'try again'";
    }
    if (launch.activity.repeating->error == EMFILE &&
        launch.activity.repeating->syscall.starts_with("accept")) {
        return "a connection that cannot be accepted keeps the socket ready: pause before the next "
               "try, or keep a spare descriptor with which to accept and close it";
    }
    const bool output_failed = std::ranges::any_of(launch.injections, [](const Injection& it) {
        return family_of(it) == Family::write && error_of(it.result) != 0;
    });
    return std::string("this error may not go away: keep the retries few") +
           (output_failed ? ", and do not report it through what has failed" : "");
}

std::string for_timeout(const JudgedRun& judged) {
    if (judged.run.launches.back().clock.reached_horizon || judged.program().clock.reached_horizon)
        return "raise `horizon` to learn whether it ends";
    const Observation* healthy = judged.baseline;
    if (healthy != nullptr && healthy->error.empty() &&
        std::ranges::any_of(healthy->launches, [&](const Launch& it) {
            return it.duration > judged.scenario.timeout / 2;
        }))
        return "raise `timeout` to well over twice what a healthy run takes";
    return "raise `timeout` to learn whether it ends";
}

// Whether the call was changing a file that is not a temporary one.
bool changes_in_place(const JudgedRun& judged, const Injection& hit) {
    const auto& hits = judged.run.faults.at(hit.fault).hits;
    const bool on_file = effect_as<DiskFull>(judged, hit) != nullptr ||
                         effect_as<MountLost>(judged, hit) != nullptr ||
                         (!hits.empty() && !hits.front().path.empty());
    const bool changes = family_of(hit) == Family::write || family_of(hit) == Family::truncate;
    return on_file && changes && !hit.temporary;
}

std::string for_broken_invariant(const JudgedRun& judged, const Injection& hit) {
    if (const auto* cancel = effect_as<Cancel>(judged, hit)) {
        return fmt::format(
            "the invariant must hold wherever {} comes: make each change in one step{}",
            sys::signal_name(cancel->signal),
            cancel->signal == SIGKILL ? "" : ", or undo it on the signal");
    }
    const std::string rule =
        fmt::format("the invariant must hold whatever comes of the {}: ", hit.syscall);
    if (!changes_in_place(judged, hit)) return rule + "finish or undo what was begun";
    return fmt::format(
        "{}undo what was begun or, if {} is changed in place, write a new file and rename it", rule,
        hit.place);
}

std::string for_lost_error(const Launch& launch, const Injection& hit, int error) {
    const Family family = family_of(hit);
    const std::string& process = hit.thread.process;
    const ProcessRecord* child =
        process == main_thread(launch).process ? nullptr : find_process(launch, process);
    if (child != nullptr && child->ended && child->exit != sys::Exit{}) {
        return fmt::format(
            "process {} failed ({}), and that did not reach the program's exit status: pass it on",
            process, child->exit.describe());
    }
    // Linux closes the descriptor even when close fails.
    if ((error == EINTR || error == EAGAIN) && family != Family::close) {
        return fmt::format("{} does not mean that the {} is done: make the call again",
                           sys::errno_name(error), hit.syscall);
    }
    if (hit.thread != main_thread(launch)) {
        return fmt::format(
            "the failed {} in thread {} did not reach the exit status: hand the error to whoever "
            "decides that",
            hit.syscall, hit.thread.text());
    }
    return fmt::format("the failed {} did not reach the exit status: check it{}", hit.syscall,
                       family == Family::write  ? ", and flush and close before exiting"
                       : family == Family::read ? ", and do not take it for the end of the data"
                                                : "");
}

std::string for_silent_loss(const JudgedRun& judged, const Injection& hit) {
    const Launch& launch = *judged.launch_of(hit.fault);
    if (const auto* cancel = effect_as<Cancel>(judged, hit)) {
        return fmt::format(
            "the program claimed success after {}: exit with a failure when a signal cuts work "
            "short",
            sys::signal_name(cancel->signal));
    }
    if (const auto* delay = effect_as<Delay>(judged, hit)) {
        return fmt::format(
            fmt::runtime(hit.time + delay->duration > launch.elapsed()
                             ? "the program ended before a slow {} had: wait for it before exiting"
                             : "the program claimed success after a slow {}: exit with a failure "
                               "if it gives up on work"),
            hit.syscall);
    }
    // A full disk cuts one write short before it fails the next.
    const auto failed = std::ranges::find_if(launch.injections, [&](const Injection& it) {
        return it.fault == hit.fault && it.time >= hit.time && error_of(it.result) != 0;
    });
    if (failed != launch.injections.end()) {
        const Injection& first = error_of(hit.result) != 0 ? hit : *failed;
        return for_lost_error(launch, first, error_of(first.result));
    }
    if (effect_as<Short>(judged, hit) != nullptr || effect_as<DiskFull>(judged, hit) != nullptr)
        return hit.syscall + " may move fewer bytes than asked: go on with the rest";
    if (family_of(hit) == Family::read)
        return "an end of file may come early: check that the data is complete";
    return fmt::format("a {} that succeeds may never be read: have the other end confirm it",
                       hit.syscall);
}

// A server's exit status tells its clients nothing.
std::string for_false_answer(const JudgedRun& judged, const Injection& hit) {
    if (error_of(hit.result) != 0 && judged.launch_of(hit.fault) == &judged.program()) {
        return fmt::format(
            "if the failed {} lost a client's data, answer that client with an error", hit.syscall);
    }
    return effect_as<Short>(judged, hit) != nullptr ? for_silent_loss(judged, hit) : "";
}

Lines for_lost_results(const JudgedRun& judged) {
    if (judged.scenario.is_server()) {
        Lines lines = for_each_fault(judged, for_false_answer);
        std::erase(lines, "");
        if (lines.empty()) {
            lines.emplace_back(
                "if the check misses what was acknowledged, store each change before answering");
        }
        return lines;
    }
    // The advice on a lost error is for a program that met one and claimed success.
    if (judged.run.recovery() == nullptr || judge::ends_well(judged.scenario, judged.program()))
        return for_each_fault(judged, for_silent_loss);
    return {
        "the recovery must not trust what the program left: have it find unfinished work, and "
        "do that again or fail"};
}

// Whether the message is about the error that the call was given, by its name or its text.
bool names_error(const Exception& exception, const Injection& hit) {
    const int error = error_of(hit.result);
    return error != 0 &&
           (sys::contains(exception.message, sys::errno_name(error)) ||
            sys::contains(sys::lower(exception.message), sys::lower(std::strerror(error))));
}

Lines for_exception(const Launch& launch, const RaisedException& raised) {
    const Exception& exception = raised.exception;
    const auto came_before = [&](const Injection& it) { return it.time <= raised.time; };
    if (std::ranges::none_of(launch.injections, came_before)) return {};
    const auto cause =
        std::find_if(launch.injections.rbegin(), launch.injections.rend(),
                     [&](auto& it) { return came_before(it) && names_error(exception, it); });
    constexpr std::array<std::string_view, 4> with_catch{"Python", "Java", "Node", "C++"};
    if (cause == launch.injections.rend()) {
        return {fmt::format(
            "the {}{} came after the fault, and does not name it: see how the "
            "code before it handles the fault",
            exception.type, exception.location.empty() ? "" : " at " + exception.location)};
    }
    // Node and Go move work between threads by themselves.
    const bool from_other_thread =
        raised.thread == main_thread(launch) && cause->thread.process == raised.thread.process &&
        std::ranges::count(launch.injections, raised.thread, &Injection::thread) == 0 &&
        exception.language != "Node" && exception.language != "Go";
    if (from_other_thread) {
        return {
            fmt::format("an error in thread {} ended the whole program: if it can go on "
                        "without that work, handle the error there",
                        cause->thread.text())};
    }
    if (!sys::contains(with_catch, exception.language))
        return {"handle the error where it arises, then go on or exit with a message"};
    return {fmt::format("catch the {}, then go on or exit with a message", exception.type)};
}

Lines for_crash(const Launch& launch) {
    const ProcessRecord* origin = launch.processes.empty()
                                      ? nullptr
                                      : judge::origin_of_crash(launch, launch.processes.front());
    if (origin == nullptr) return {};
    if (const RaisedException* raised = uncaught_in_process(launch, *origin))
        return for_exception(launch, *raised);
    // Where another process's signal finds a program says nothing about the code there.
    if (!origin->ended_by.is_own_doing()) return {};
    if (origin->exit.signal == SIGPIPE && origin->ended_by.kind == Sender::Kind::kernel)
        return {"ignore SIGPIPE, and handle EPIPE where the write is made"};
    const auto failed = std::find_if(
        launch.injections.rbegin(), launch.injections.rend(),
        [&](auto& it) { return it.thread.process == origin->lineage && error_of(it.result) != 0; });
    const Frame* frame = leading_frame(origin->stack);
    if (frame == nullptr || failed == launch.injections.rend()) return {};
    return {fmt::format("it died at {} after the failed {}: see how that failure is handled",
                        describe(*frame), failed->syscall)};
}

Lines for_failed_recovery(const JudgedRun& judged, const Launch& recovery) {
    if (Lines lines = for_endless_wait(recovery); !lines.empty()) return lines;
    if (recovery.ending == Ending::timeout &&
        (recovery.activity.repeating || !recovery.activity.idle))
        return {for_busy_loop(recovery)};
    if (Lines lines = for_crash(recovery); !lines.empty()) return lines;
    if (!recovery.injections.empty())
        return {"the recovery met a fault of its own: see how it handles that"};
    // It had come back, so what the program left did not stop it.
    if (recovery.stopped) return {};
    if (recovery.ending != Ending::exited) {
        return {
            "if the recovery waits for a lock, a file or a peer that the program left behind, "
            "have it notice that the owner is gone"};
    }
    Lines lines{"the recovery must cope with whatever the program leaves, at any moment"};
    const auto& hits = judged.program().injections;
    const auto in_place = std::ranges::find_if(
        hits, [&](const Injection& it) { return changes_in_place(judged, it); });
    if (in_place != hits.end()) {
        lines.push_back(fmt::format(
            "if {} was left half written, write a new file and rename it, or skip its torn end",
            in_place->place));
    }
    return lines;
}

std::string for_orphans(const Observation& run) {
    const Launch& launch = run.program().orphans.empty() ? run.launches.back() : run.program();
    if (launch.exit && launch.exit->signal == 0)
        return "the program exited before its children: end them and wait for them on every way "
               "out";
    return "children must notice their parent's end: have them watch a pipe to it, or use "
           "PR_SET_PDEATHSIG";
}

Lines for_outcome(const JudgedRun& judged) {
    if (std::string line = network_advice(judged); !line.empty()) return {std::move(line)};
    switch (*judged.judgement.outcome()) {
        case Outcome::hang: return for_hang(judged);
        case Outcome::busy_loop: return {for_busy_loop(judged.program())};
        case Outcome::timeout:
            return workload_hint(judged).empty() ? Lines{for_timeout(judged)} : Lines{};
        case Outcome::broken_invariant: return for_each_fault(judged, for_broken_invariant);
        case Outcome::unrecoverable: return for_failed_recovery(judged, judged.run.launches.back());
        case Outcome::silent_loss: return for_lost_results(judged);
        case Outcome::crash: return for_crash(judged.program());
        case Outcome::orphans: return {for_orphans(judged.run)};
        default: return {};
    }
}

// Opening the file again helps only a program that used an old descriptor.
std::string for_lost_mount(const JudgedRun& judged) {
    const Launch& launch = judged.program();
    const auto last_event =
        std::find_if(launch.timeline.rbegin(), launch.timeline.rend(),
                     [](const TimelineEvent& it) { return it.as<FaultChanged>() != nullptr; });
    for (const Injection& hit : launch.injections) {
        const sys::Syscall* syscall = sys::find_syscall(hit.syscall);
        if (effect_as<MountLost>(judged, hit) == nullptr || syscall == nullptr ||
            syscall->fd == sys::no_arg || !judged.run.faults.at(hit.fault).closed)
            continue;
        if (last_event != launch.timeline.rend() && hit.time > last_event->time &&
            syscall->family != Family::close)
            return "descriptors on a lost mount stay dead after it returns: open the file again";
    }
    return "";
}

std::string for_stale_handle(const JudgedRun& judged) {
    const auto& hits = judged.program().injections;
    const auto tries = std::ranges::count_if(hits, [&](const Injection& it) {
        return effect_as<StaleHandle>(judged, it) != nullptr && family_of(it) != Family::close;
    });
    return tries > 0 ? "a stale descriptor never works again: open the file by its name" : "";
}

// Whether the program tried a dead connection after the service was started again.
std::string for_restarted_service(const JudgedRun& judged) {
    for (const HelperRecord& service : judged.run.services) {
        for (const HelperEvent& event : service.events) {
            if (event.kind != HelperEvent::Kind::started || &event == &service.events.front())
                continue;
            const auto is_dead_connection = [&](const TimelineEvent& it) {
                const auto* call = it.as<CallEnded>();
                const int error = call != nullptr && !call->injected ? error_of(call->result) : 0;
                return it.time > event.time && (error == EPIPE || error == ECONNRESET);
            };
            if (std::ranges::any_of(judged.program().timeline, is_dead_connection)) {
                return "connections to " + service.name +
                       " stay dead after it is started again: if the program keeps one, connect "
                       "anew";
            }
        }
    }
    return "";
}

}  // namespace

Lines advice(const JudgedRun& judged) {
    const Outcome outcome = *judged.judgement.outcome();
    if (shows_nothing(judged) && outcome != Outcome::timeout) return {};
    if (Lines of_cut = cut_advice(judged); !of_cut.empty() || judged.run.is_cut_short())
        return of_cut;
    Lines lines = for_outcome(judged);
    if (outcome == Outcome::survived) return lines;
    for (const auto advise : {for_lost_mount, for_stale_handle, for_restarted_service}) {
        if (std::string line = advise(judged); !line.empty()) lines.push_back(std::move(line));
    }
    return lines;
}

}  // namespace faultrun::story
