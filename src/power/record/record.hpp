// The record of one run on the disk: what the run directory held, and each change to it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "model/power_cut.hpp"
#include "power/record/data_file.hpp"
#include "sys/mapped_file.hpp"

namespace faultrun::power {

using ChangeKind = DiskCall::Kind;
/// A position in one of the record's lists.
using Index = std::uint32_t;
inline constexpr Index none = std::numeric_limits<Index>::max();
inline constexpr Index root_node = 0;

inline constexpr std::uint64_t page_size = 4096;
inline constexpr std::uint64_t sector_size = 512;
constexpr std::uint64_t page_start(std::uint64_t offset) {
    return offset / page_size * page_size;
}
constexpr std::uint64_t page_end(std::uint64_t offset) {
    return page_start(offset + page_size - 1);
}

struct Attributes {
    std::uint32_t mode = 0;  ///< With the type of the file.
    std::uint32_t user = 0;
    std::uint32_t group = 0;
    std::int64_t modified = 0;  ///< In nanoseconds.
    std::vector<std::pair<std::string, std::string>> extended;
    bool operator==(const Attributes&) const = default;
};

/// A file or folder under any name, as it was before its first change.
struct Node {
    Attributes attributes;
    Contents contents;
    std::string link_target;
    bool on_disk = false;  ///< At some time it had a name on the disk that is cut.
    bool is_new = false;   ///< The program made it.
    bool was_read = false;
    std::uint16_t label = 0;  ///< A hash of the part of its name that every run has.
};

/// A name in a folder.
struct Entry {
    Index folder = none;
    std::string name;
    Index first = none;  ///< The node that it led to before its first change.
};

/// Changes are listed in the order in which their calls returned.
struct Change {
    ChangeKind kind = ChangeKind::write;
    bool is_foreign = false;  ///< A process that is not traced made it.
    bool data_only = false;   ///< For a sync: it is an fdatasync.
    bool swaps = false;       ///< For a rename: `from` then leads to `other`.
    Index node = none;        ///< It is `none` for a sync of the whole disk.
    Index from = none;        ///< The entry that loses the node.
    Index to = none;          ///< The entry that gets it.
    Index other = none;       ///< The node that `to` led to. For `attributes`, the new ones.
    Index began = 0;          ///< For a sync: how many changes had returned at its start.
    Index site = none;
    Index path = none;
    Index to_path = none;
    /// The bytes of a write. For a sync, a `length` of 0 stands for the whole file.
    Extent bytes;
    std::uint64_t old_size = 0;
    std::uint64_t size = 0;
    std::uint64_t printed = 0;  ///< How much output there was before it returned.
    std::int64_t time = 0;      ///< In nanoseconds.

    bool changes_names() const { return kind <= ChangeKind::rename; }
    /// Whether a file system's journal puts it in order with the other such changes.
    bool is_metadata() const { return kind <= ChangeKind::resize; }
    bool is_sync() const { return kind >= ChangeKind::sync; }
};

struct Site {
    std::string syscall;
    Stack stack;
};

/// All but the changes and the data, which are in files of their own.
struct Catalogue {
    std::vector<Node> nodes;
    std::vector<Entry> entries;
    std::vector<Attributes> attributes;
    std::vector<Site> sites;
    std::vector<std::string> paths;
    Index changes_before_ready = 0;
    std::uint64_t printed = 0;  ///< At the end.
    /// The paths that only processes which are not traced have changed.
    std::vector<std::string> foreign;

    void save(const std::filesystem::path& folder) const;
    static Catalogue load(const std::filesystem::path& folder);
};

/// A record in a folder. Its changes are mapped, so that memory does not grow with them.
class Record {
public:
    /// The catalogue must outlive this.
    Record(const Catalogue& lists, const std::filesystem::path& folder);

    const Catalogue& catalogue;

    std::span<const Change> changes() const;
    Index size() const { return static_cast<Index>(changes().size()); }
    const Change& operator[](Index change) const { return changes()[change]; }
    const Node& node(Index node) const { return catalogue.nodes[node]; }
    const DataFile& data() const { return data_; }
    /// How much output there was when the changes before `moment` had been made, and no others.
    std::uint64_t printed_at(Index moment) const;
    DiskCall call_of(Index change) const;

private:
    sys::MappedFile changes_;
    DataFile data_;
};

inline constexpr const char* changes_file = "changes";
inline constexpr const char* data_file = "data";

}  // namespace faultrun::power
