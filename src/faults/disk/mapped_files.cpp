#include "faults/disk/mapped_files.hpp"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "sys/fd.hpp"
#include "trace/core/mappings.hpp"
#include "trace/core/remote.hpp"
#include "trace/decode/aliases.hpp"

namespace faultrun::faults {

std::vector<Mapping> mappings_in(const PathPattern& area, const Caller& process, World& world) {
    const std::vector<sys::Mount> theirs = trace::mounts_of(process.tid);
    const std::vector<sys::Mount> ours = trace::mounts_of(::getpid());
    trace::Lazy<std::vector<Target>> held;
    held.defer([&] { return world.descriptors(process); });
    const auto path_inside = [&](const std::string& path) -> std::optional<std::string> {
        if (area.covers(path)) return path;
        for (std::string& other : sys::other_paths(path, theirs, ours)) {
            if (area.covers(other)) return std::move(other);
        }
        return std::nullopt;
    };
    std::vector<Mapping> found;
    for (sys::Region& region : trace::file_mappings(process.tid)) {
        // A file that has lost one name may have another, which its descriptor shows.
        const bool is_marked = sys::without_deleted_mark(region.path) != region.path;
        if (!is_marked && !path_inside(region.path)) continue;
        Target file = trace::mapped_file(region);
        const auto open = std::ranges::find_if(*held, [&](const Target& it) {
            return it.id == file.id || (it.id.inode == file.id.inode && it.path == file.path);
        });
        if (open != held->end()) file = *open;
        auto path = path_inside(file.path);
        if (!path) continue;
        file.path = std::move(*path);
        if (file.type == Target::Type::regular)
            found.push_back({std::move(region), std::move(file)});
    }
    return found;
}

void record_bus_error(const Context& context, const Caller& thread, const Target& file) {
    static constexpr sys::Syscall page_fault{.name = "page fault"};
    const Call access{.caller = thread,
                      .syscall = &page_fault,
                      .started = context.world.now(),
                      .targets = std::vector{file},
                      .thread_name = proc::thread_name(thread.tid)};
    context.host.injected(context.fault, access, access.target(), CallSignal{SIGBUS}, 0);
}

void force_bus_error(World& world, const Caller& thread, siginfo_t& info) {
    constexpr std::uint64_t bit = 1ULL << (SIGBUS - 1);
    info.si_signo = SIGBUS;
    info.si_code = BUS_ADRERR;
    // The signal of a page fault that is blocked or ignored gets its default action.
    const proc::Status status = proc::status(thread.tid);
    if (((status.blocked | status.ignored) & bit) == 0) return;
    world.in_process(thread.pid, [](Remote& remote) {
        const std::array<std::uint64_t, 4> by_default{};
        remote.call(SYS_rt_sigaction, SIGBUS, remote.put(by_default), 0, sizeof bit);
    });
    const std::uint64_t mask = status.blocked & ~bit;
    ::ptrace(PTRACE_SETSIGMASK, thread.tid, sizeof mask, &mask);
}

}  // namespace faultrun::faults
