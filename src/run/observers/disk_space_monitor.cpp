#include "run/observers/disk_space_monitor.hpp"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

namespace faultrun::run {

namespace {

// File systems refuse writes a little before their count of free blocks reaches zero.
constexpr std::uint64_t full_below = 16 << 10;
// What a program can fill, and free again, between two samples.
constexpr std::uint64_t tight_below = 64 << 20;
constexpr std::array space_errors{ENOSPC, EDQUOT, EFBIG};

bool complains_of_real_disk(const Launch& seen) {
    const auto is_imitation = [](const Injection& it) {
        return std::ranges::count(space_errors, error_of(it.result)) > 0;
    };
    return std::ranges::none_of(seen.injections, is_imitation) &&
           std::ranges::any_of(seen.error_lines, mentions_full_disk, &ErrorLine::text);
}

// `ulimit -f` in the scenario's own commands is the scenario's business.
bool met_our_size_limit(const Launch& seen) {
    rlimit limit{};
    return ::getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY &&
           std::ranges::count(seen.fault_signals, SIGXFSZ) == 0 &&
           (complains_of_real_disk(seen) || std::ranges::any_of(seen.processes, [](const auto& it) {
                return it.exit.signal == SIGXFSZ;
            }));
}

}  // namespace

void DiskSpaceMonitor::sample() {
    struct statvfs disk {};
    // A total of zero means that the file system sets no limit.
    if (::statvfs(directory_.c_str(), &disk) < 0 || disk.f_blocks == 0) return;
    const std::uint64_t blocks = ::geteuid() == 0 ? disk.f_bfree : disk.f_bavail;
    const bool has_inodes = disk.f_files == 0 || disk.f_ffree > 0;
    least_bytes_ = std::min<std::uint64_t>(least_bytes_, has_inodes ? blocks * disk.f_frsize : 0);
}

void DiskSpaceMonitor::check(Observation& seen) const {
    const auto complains = [&] {
        return std::ranges::any_of(seen.launches, complains_of_real_disk);
    };
    if (least_bytes_ < full_below || (least_bytes_ < tight_below && complains())) {
        seen.error = fmt::format(
            "the run cannot be judged, since {} really filled up ({}): free some "
            "space, or set TMPDIR to another folder",
            directory_.parent_path().native(), std::strerror(ENOSPC));
    } else if (std::ranges::any_of(seen.launches, met_our_size_limit)) {
        seen.error = fmt::format(
            "the run cannot be judged, since it met faultrun's own limit on files ({}): raise "
            "`ulimit -f`",
            std::strerror(EFBIG));
    }
    seen.lacked_space = !seen.error.empty();
}

bool mentions_full_disk(const std::string& text) {
    return std::ranges::any_of(space_errors, [&](int error) {
        return text.find(std::strerror(error)) != std::string::npos;
    });
}

}  // namespace faultrun::run
