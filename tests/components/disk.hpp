// A hook on the file calls that the components make.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace faultrun::testing {

struct DiskCall {
    std::string_view name;  ///< open, pwrite, fdatasync, close or unlink.
    std::string path;

    bool in(const std::string& folder) const { return path.starts_with(folder); }
};

/// For a hook to return: a pwrite moves half of its bytes, and any other call goes ahead.
inline constexpr int half = -1;

/// While it lives, `hook` runs before each call, in the calling thread, and returns an errno for
/// it to fail with, or 0. A sync that is allowed is skipped, since no test cuts the power.
class DiskHook {
public:
    explicit DiskHook(std::function<int(const DiskCall&)> hook);
    DiskHook(const DiskHook&) = delete;
    DiskHook& operator=(const DiskHook&) = delete;
    /// Waits for the threads that are inside the hook.
    ~DiskHook();
};

}  // namespace faultrun::testing
