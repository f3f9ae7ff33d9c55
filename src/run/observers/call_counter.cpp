#include "run/observers/call_counter.hpp"

#include "faults/engine/stable_path.hpp"
#include "scenario/keys.hpp"

namespace faultrun::run {

namespace {

using trace::Target;

constexpr std::size_t row_limit = 20000;

std::string kind_of(const Target& target) {
    if (target.type == Target::Type::pipe) return "pipe";
    if (target.type == Target::Type::socket) return "socket";
    return target.is_file() ? "file" : "";
}

}  // namespace

std::string target_text(const Target& target, const std::string& directory) {
    if (target.stream && target.type != Target::Type::regular)
        return std::string(model::stream_names.at(*target.stream));
    if (target.type == Target::Type::socket && target.peer.is_made() && !target.peer->empty()) {
        const std::string_view peer = *target.peer;
        if (!peer.starts_with("unix:")) return *target.peer;
        return "unix:" + std::string(faults::relative_to(directory, peer.substr(5)));
    }
    return target.path.empty() ? kind_of(target)
                               : std::string(faults::relative_to(directory, target.path));
}

void CallCounter::count(const trace::Call& call) {
    const bool waits = call.syscall->family == sys::Family::wait;
    if (call.by_loader || call.restarted || !call.is_typical() || (waits && !thorough_)) return;
    const sys::Family family = call.syscall->family;
    // One that is heard of only afterwards has nothing left to describe.
    if (!thorough_ &&
        (family == sys::Family::none || (family == sys::Family::close && !call.watched)))
        return;
    const Target* target = waits && call.targets->size() > 1 ? nullptr : call.target();
    if (thorough_ && target != nullptr) static_cast<void>(*target->peer);
    std::string text = target != nullptr ? target_text(*target, directory_) : "";
    const int fd = target != nullptr ? target->fd : -1;

    // A file is the same target under any number; pipes and sockets have nothing else to go by.
    const bool by_number = target != nullptr && !target->is_file();
    const auto key = std::tuple(call.caller.tid, call.syscall->number, by_number ? fd : -1, text);
    auto position = positions_.find(key);
    if (position == positions_.end()) {
        overflowed_ = counts_.size() == row_limit;
        if (overflowed_) return;
        position = positions_.emplace(key, counts_.size()).first;
        model::CallCount& row = counts_.emplace_back();
        row = {.thread = call.caller.thread_id(),
               .program = call.caller.program,
               .syscall = std::string(call.syscall->name),
               .target = std::move(text),
               .fd = fd};
        if (target != nullptr) {
            row.kind = kind_of(*target);
            row.stream = target->stream ? model::stream_names.at(*target->stream) : "";
            row.drained = target->drained;
        }
    }
    ++counts_[position->second].count;
}

}  // namespace faultrun::run
