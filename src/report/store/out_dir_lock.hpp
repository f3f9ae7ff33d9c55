// What the faultruns that are using one `--out` folder know of each other.
#pragma once

#include <filesystem>
#include <functional>
#include <set>
#include <string>

#include "sys/fd.hpp"

namespace faultrun::report {

/// Names that have been taken stay so until the last tenant has left. They are listed in a hidden
/// file, whose locks tell who is still there however the others ended.
class OutDirLock {
public:
    /// Throws std::system_error.
    explicit OutDirLock(const std::filesystem::path& folder);
    OutDirLock(const OutDirLock&) = delete;
    OutDirLock& operator=(const OutDirLock&) = delete;
    ~OutDirLock();

    /// Keeps the other tenants waiting meanwhile. The two below are for use within it.
    void alone(const std::function<void()>& work);
    bool is_taken(const std::string& name) const { return taken_.contains(name); }
    void take(const std::string& name);

    /// How the names of unfinished work begin. What a killed faultrun left of it is removed.
    static constexpr const char* draft_prefix = ".faultrun-draft-";

private:
    std::filesystem::path path_;
    sys::Fd file_;
    off_t read_ = 0;
    std::set<std::string> taken_;
};

}  // namespace faultrun::report
