// What the story says of a peer that is silent, slow or down, or whose reply was lost.

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "story/evidence.hpp"
#include "story/phrases.hpp"
#include "story/sections.hpp"
#include "story/tasks.hpp"

namespace faultrun::story {

namespace {

struct SilentWait {
    const BlockedThread& thread;
    const AwaitedFile& socket;
};

// A server that listens in silence waits as it always does.
std::optional<SilentWait> silent_wait(const Launch& launch) {
    if (launch.ending == Ending::exited) return std::nullopt;
    for (const BlockedThread& thread : launch.blocked) {
        for (const AwaitedFile& file : thread.wait.files) {
            if (file.silence && !file.listens) return SilentWait{thread, file};
        }
    }
    return std::nullopt;
}

bool has_own_frame(const Stack& stack) {
    return std::ranges::count(stack.frames, false, &Frame::runtime) > 0;
}

// An event loop waits far from the code that asked, so there the request shows the place.
std::string place_of_wait(const JudgedRun& judged, const SilentWait& wait) {
    const Injection* request = telling_injection(judged, wait.socket.silence->fault);
    const bool is_loop = wait.thread.syscall.starts_with("epoll");
    if ((is_loop || !has_own_frame(wait.thread.stack)) && request != nullptr &&
        has_own_frame(request->stack)) {
        return fmt::format("the {} that got no answer is at {}", request->syscall,
                           place_in_code(request->stack));
    }
    return has_own_frame(wait.thread.stack) ? "at " + place_in_code(wait.thread.stack) : "";
}

template <class Kind>
bool has_met(const JudgedRun& judged, bool (*is_meant)(const Kind&) = nullptr) {
    for (std::size_t i = 0; i < judged.run.faults.size(); ++i) {
        const auto* effect = std::get_if<Kind>(&judged.scenario.faults[i].effect);
        if (effect != nullptr && judged.run.faults[i].took_effect() &&
            (is_meant == nullptr || is_meant(*effect)))
            return true;
    }
    return false;
}

bool has_lost_reply(const JudgedRun& judged) {
    return has_met<PeerReset>(judged,
                              [](auto& it) { return it.unread == PeerReset::Unread::drop; }) ||
           has_met<PeerSilent>(judged,
                               [](auto& it) { return it.direction == PeerSilent::Direction::in; });
}

}  // namespace

std::vector<std::string> silent_peer(const JudgedRun& judged) {
    const Launch& launch =
        silent_wait(judged.program()) ? judged.program() : judged.run.launches.back();
    const auto wait = silent_wait(launch);
    if (!wait) return {};
    const Silence& silence = *wait->socket.silence;
    std::vector<std::string> lines{
        fmt::format("{}{} has been silent since {}, for {}",
                    judged.run.faults.at(silence.fault).began_on_client ? "a client of " : "",
                    wait->socket.target, time_text(silence.since, judged.scenario.skips_time()),
                    time_text(launch.elapsed() - silence.since, judged.scenario.skips_time())),
        fmt::format("thread {} waits for it in {}, {}", wait->thread.thread.text(),
                    wait->thread.syscall,
                    wait->thread.wait.has_timeout ? "and no timeout has made the program give up"
                                                  : "and no timeout is set")};
    if (std::string place = place_of_wait(judged, *wait); !place.empty())
        lines.push_back("  " + std::move(place));
    for (const Frame& frame : goroutines_on_network(launch, wait->thread.thread.process))
        lines.push_back("  a goroutine waits for the network at " + describe(frame));
    if (silence.holds_up_others) lines.emplace_back("meanwhile, other clients get no answer");
    if (silence.has_kernel_timer)
        lines.emplace_back("keepalive or TCP_USER_TIMEOUT is on, and had not run out");
    return lines;
}

std::string network_advice(const JudgedRun& judged) {
    const Outcome outcome = *judged.judgement.outcome();
    if (outcome == Outcome::hang) {
        const auto wait = silent_wait(judged.program());
        if (!wait) return "";
        if (judged.run.faults.at(wait->socket.silence->fault).began_on_client) {
            return "a client can stall without closing: give its connection a timeout, and serve "
                   "the others meanwhile";
        }
        return fmt::format(
            "a peer can fall silent without closing: give {} {} a timeout, and then fail or "
            "connect anew",
            wait->thread.syscall == "connect" ? "connecting to" : "each request to",
            wait->socket.target);
    }
    if (outcome == Outcome::busy_loop && has_met<PeerDown>(judged))
        return "a peer can stay down: pause between tries, and give up in the end";
    if (outcome != Outcome::silent_loss && outcome != Outcome::broken_invariant) return "";
    if (has_lost_reply(judged)) {
        return "the peer may have carried out a request whose reply was lost: send it again only "
               "if it is safe to repeat, as with an id that the peer remembers";
    }
    if (has_met<PeerSlow>(judged)) {
        return "a request that times out may still be carried out, and its reply may still come: "
               "do not repeat it blindly, or take that reply for the next one's";
    }
    return has_met<PeerSilent>(judged)
               ? "a send that succeeds may never arrive: wait for the peer to confirm it"
               : "";
}

}  // namespace faultrun::story
