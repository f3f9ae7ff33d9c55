#include "faults/engine/fault_handler.hpp"

#include <fcntl.h>

#include <algorithm>

#include "faults/engine/stable_path.hpp"
#include "trace/decode/buffers.hpp"

namespace faultrun::faults {

template <class Spec>
std::unique_ptr<FaultHandler> make_from(const Spec& spec, const Context& context) {
    // This declares the overload for each kind, so that no header has to list them.
    // NOLINTNEXTLINE(readability-redundant-declaration): only a unity build has seen some before.
    std::unique_ptr<FaultHandler> make(const Spec&, const Context&);
    return make(spec, context);
}

std::unique_ptr<FaultHandler> make_handler(const model::Effect& spec, const Context& context) {
    return std::visit([&](const auto& kind) { return make_from(kind, context); }, spec);
}

std::string Context::shown(std::string_view path) const {
    return std::string(relative_to(directory, path));
}

std::vector<Held> FaultHandler::selected_descriptors(Target::Type type) const {
    std::vector<Held> found = held_descriptors(context_.world, type);
    std::erase_if(found, [&](const Held& held) {
        return !context_.matcher.selects_process(held.holder) ||
               !context_.matcher.selects_target(held.target);
    });
    return found;
}

CallResult result_of(const Call& call, long result) {
    if (result < 0) return CallFailure{static_cast<int>(-result)};
    if (call.syscall->buffer == sys::Buffer::none) return CallValue{result};
    return CallTransfer{trace::moved_bytes(call, result), *call.bytes};
}

void add_path(const PathPattern& path, Plan& plan) {
    if (!path.empty())
        plan.paths.emplace_back([&path](std::string_view it) { return path.covers(it); });
}

std::vector<Held> held_descriptors(World& world, Target::Type type) {
    std::vector<Held> found;
    for (const Caller& process : world.processes()) {
        for (Target& target : world.descriptors(process)) {
            if (target.type == type) found.push_back({process, std::move(target)});
        }
    }
    return found;
}

std::vector<Held> holders_of(World& world, FileId socket) {
    std::vector<Held> found;
    for (const Caller& process : world.processes()) {
        for (const int fd : proc::socket_descriptors(process.tid, socket.inode)) {
            if (auto target = world.descriptor(process, fd))
                found.push_back({process, std::move(*target)});
        }
    }
    return found;
}

int access_mode(const Caller& caller, int fd) {
    return proc::fd_info(caller.tid, fd).flags & O_ACCMODE;
}

bool has_access(const Call& call) {
    return std::ranges::all_of(*call.targets, [&](const Target& target) {
        const int flags = proc::fd_info(call.caller.tid, target.fd).flags;
        const bool reads = call.syscall->family == Family::read || target.is_source;
        return (flags & O_PATH) == 0 && (flags & O_ACCMODE) != (reads ? O_WRONLY : O_RDONLY);
    });
}

}  // namespace faultrun::faults
