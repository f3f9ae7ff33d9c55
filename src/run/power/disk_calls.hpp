// Which calls can change the run directory, and what each one is about to do.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "power/record/data_file.hpp"
#include "trace/decode/call.hpp"
#include "trace/filter/watch.hpp"

namespace faultrun::run {

struct DiskRequest {
    enum class Kind : std::uint8_t {
        // These may change names.
        open,
        make,  ///< mkdir, symlink, mknod or bind.
        link,
        remove,
        rename,
        // These act on one file.
        attributes,
        truncate,
        allocate,
        write,  ///< By any of the write calls, or by a clone.
        sync,
        map,
        // These act on no one file.
        sync_all,
        sync_mapping,
        protect,
        unmap,
        submit,
    };

    Kind kind;
    /// The bytes of a write that names its own offset. Any other may land anywhere.
    std::uint64_t offset = 0;
    std::uint64_t length = power::file_end;

    bool changes_names() const { return kind <= Kind::rename; }
    bool changes_disk() const { return kind <= Kind::write; }
    bool acts_on_one_file() const { return kind <= Kind::map; }
};

/// The plan refers to `directory`.
void add_disk_calls(const std::string& directory, trace::Plan& plan);

/// Nothing for a call that cannot change a file. It does not look at what the call acts on.
std::optional<DiskRequest> disk_request_of(const trace::Call& call);

struct WritePlace {
    std::uint64_t offset = 0;
    bool syncs = false;  ///< With O_SYNC, O_DSYNC or their like.
    bool data_only = false;
};
/// `size` is that of the file.
WritePlace place_of_write(const trace::Call& call, const DiskRequest& request, std::uint64_t size);

}  // namespace faultrun::run
