#include "faults/engine/effect.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>

#include "sys/names.hpp"
#include "trace/core/proc.hpp"
#include "trace/decode/buffers.hpp"

namespace faultrun::faults {

std::unique_ptr<Effect> make_effect(const model::Effect& spec, const Context& context) {
    return std::visit([&](const auto& kind) { return make(kind, context); }, spec);
}

std::string result_text(const trace::Call& call, long result) {
    if (result < 0) return sys::errno_name(static_cast<int>(-result));
    if (call.syscall->buffer == sys::Buffer::none) return std::to_string(result);
    if (result == 0 && *call.bytes > 0) return "end of file";
    return fmt::format("{} of {} bytes", trace::moved_bytes(call, result), *call.bytes);
}

void add_path(const PathPattern& path, trace::Plan& plan) {
    if (!path.empty())
        plan.paths.emplace_back([&path](std::string_view it) { return path.covers(it); });
}

std::vector<Held> held_descriptors(trace::World& world, trace::Target::Type type) {
    std::vector<Held> found;
    for (const trace::Caller& process : world.processes()) {
        for (trace::Target& target : world.descriptors(process)) {
            if (target.type == type) found.push_back({process, std::move(target)});
        }
    }
    return found;
}

int access_mode(const trace::Caller& caller, int fd) {
    return trace::proc::fd_info(caller.tid, fd).flags & O_ACCMODE;
}

bool has_access(const trace::Call& call) {
    return std::ranges::all_of(*call.targets, [&](const trace::Target& target) {
        const int flags = trace::proc::fd_info(call.caller.tid, target.fd).flags;
        const bool reads = call.syscall->family == sys::Family::read || target.is_source;
        return (flags & O_PATH) == 0 && (flags & O_ACCMODE) != (reads ? O_WRONLY : O_RDONLY);
    });
}

}  // namespace faultrun::faults
