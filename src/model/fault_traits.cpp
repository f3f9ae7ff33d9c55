#include "model/fault_traits.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>

namespace faultrun::inline model {

using F = sys::Family;

std::span<const FaultType> fault_types() {
    // clang-format off
    static const std::array<FaultType, std::variant_size_v<Effect>> rows{{
        {.defaults = Errno{}},
        {.name = "short", .defaults = Short{}, .options = {"bytes"}, .needs_transfer = true},
        {.name = "delay", .defaults = Delay{},
         .required = "for", .required_hint = "say how long: a duration like 2s, or forever"},
        {.name = "cancel", .defaults = Cancel{.signal = SIGTERM}, .options = {"signal", "target", "blocked", "kill_after"},
         .families = default_families(Errno{EINTR})},
        {.name = "mount-lost", .defaults = MountLost{},
         .required = "path", .required_hint = "name the folder that stands for the mount",
         .families = {F::open, F::read, F::write, F::sync}, .target = Kind::file, .event = true},
        {.name = "disk-full", .defaults = DiskFull{}, .options = {"bytes"},
         .families = {F::write}, .target = Kind::file, .event = true},
        {.name = "reader-gone", .defaults = ReaderGone{},
         .families = {F::write}, .target = Kind::pipe, .event = true, .can_end = false},
        {.name = "peer-reset", .defaults = PeerReset{}, .options = {"unread"},
         .target = Kind::socket, .event = true, .can_end = false},
        {.name = "peer-closed", .defaults = PeerClosed{}, .target = Kind::socket, .event = true, .can_end = false},
        {.name = "peer-silent", .defaults = PeerSilent{}, .options = {"direction"},
         .families = {F::connect, F::accept, F::read, F::write}, .target = Kind::socket, .event = true},
        {.name = "peer-slow", .defaults = PeerSlow{}, .options = {"latency"},
         .required = "latency", .required_hint = "say how late the peer's data is: a duration like 200ms",
         .families = {F::connect, F::accept, F::read, F::write}, .target = Kind::socket, .event = true},
        {.name = "peer-down", .defaults = PeerDown{},
         .families = {F::connect, F::read, F::write}, .target = Kind::socket, .event = true},
        {.name = "stale-handle", .defaults = StaleHandle{},
         .required = "path", .required_hint = "name the files whose descriptors go stale",
         .families = {F::read, F::write, F::sync}, .target = Kind::file, .event = true, .can_end = false},
        {.name = "fd-limit", .defaults = FdLimit{}, .families = {F::open, F::accept}, .event = true},
        {.name = "service-down", .defaults = ServiceDown{}, .options = {"service", "signal"},
         .required = "service", .required_hint = "name one of the scenario's services",
         .families = {F::connect, F::read, F::write}, .event = true},
        {.name = "power-loss", .defaults = PowerLoss{}, .options = {"model", "states", "state", "older_data"},
         .families = {F::write, F::sync, F::rename, F::remove, F::mkdir, F::truncate}, .event = true, .can_end = false},
        {.name = "writeback-failed", .defaults = WritebackFailed{}, .families = {F::sync}, .target = Kind::file},
    }};
    // clang-format on
    return rows;
}

const FaultType& fault_type(const Effect& effect) {
    return *std::ranges::find(fault_types(), effect.index(),
                              [](const FaultType& type) { return type.defaults.index(); });
}

std::vector<std::string> faults_with_option(std::string_view key) {
    std::vector<std::string> names;
    for (const FaultType& type : fault_types()) {
        if (std::ranges::count(type.options, key) > 0) names.emplace_back(type.name);
    }
    return names;
}

Fault default_fault(const Effect& effect) {
    return {effect, {.families = default_families(effect), .default_calls = true}};
}

std::vector<sys::Family> default_families(const Effect& effect) {
    const auto* failure = std::get_if<Errno>(&effect);
    if (failure == nullptr) return fault_type(effect).families;
    switch (failure->error) {
        case EPIPE:
        case ENOSPC:
        case EDQUOT:
        case EFBIG: return {F::write};
        case ENOENT:
        case EACCES:
        case EMFILE:
        case ENFILE:
        case EROFS: return {F::open};
        case ECONNREFUSED:
        case EHOSTUNREACH:
        case ENETUNREACH: return {F::connect};
        case EINTR:
        case ECANCELED: return {F::read, F::write, F::wait, F::accept, F::connect};
        default: return {F::read, F::write};
    }
}

}  // namespace faultrun::inline model
