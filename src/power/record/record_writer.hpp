// Makes a record, and knows the run directory as the changes so far have left it.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <unordered_map>

#include "power/record/real_files.hpp"

namespace faultrun::power {

/// Paths are relative to the run directory.
class RecordWriter {
public:
    using PathTest = std::function<bool(const std::string&)>;

    /// Copies what `directory` holds into the new `folder`. Throws if it cannot.
    RecordWriter(std::filesystem::path folder, std::string directory, PathTest is_on_disk);

    Catalogue catalogue;

    Index size() const { return static_cast<Index>(changes_.size() / sizeof(Change)); }
    /// The node of a real file, or `none`. A file that has lost all its names is still found,
    /// until a new one gets its number.
    Index find(std::uint64_t device, std::uint64_t inode) const;
    std::uint64_t size_of(Index node) const { return live_[node].size; }
    bool has_name(Index node) const { return live_[node].names > 0; }
    Index node_at(Index entry) const { return values_[entry]; }
    /// The entry for a path, or `none` if its folder is not there.
    Index entry_at(const std::string& path);
    /// The same, once the entry is made to agree with the real folder, which a process that is not
    /// traced may have changed.
    Index observed_entry(const std::string& path);
    /// A node for the empty file or folder that the program has just made. `real` leads to it, and
    /// `name` is empty if that may be random.
    Index add_node(const std::string& real, const Status& status, const std::string& name);
    Index path_index(const std::string& path);

    /// These two keep bytes for a write.
    std::uint64_t data_size() const { return data_.size(); }
    void add_data(std::string_view bytes) { data_.append(bytes); }
    void add(Change change);

    /// Compares the record with the real folder, and saves it. Returns the paths that it cannot
    /// account for. With `has_helpers`, those that the program never changed are theirs.
    std::vector<std::string> finish(bool has_helpers);

private:
    struct Live {
        std::uint64_t size = 0;
        std::uint32_t names = 0;
        bool is_changed = false;
    };
    /// Where the real folder is not as the record has it.
    struct Mismatch {
        std::string path;
        Index entry;
    };

    Index entry_in(Index folder, const std::string& name);
    Index take_in(const std::string& path, const Status& status);
    Contents copy_contents(const std::string& path, const Status& status);
    void set_entry(Index entry, Index node);
    void put_on_disk(Index node);
    void adopt(Index entry, const std::string& path);
    bool is_same_file(Index node, const std::optional<Status>& status) const;
    void compare(Index folder, const std::string& path,
                 const std::function<bool(Index, const std::string&, const Status&)>& is_intact,
                 std::vector<Mismatch>& found);
    std::string real(const std::string& path) const { return directory_ + '/' + path; }

    std::filesystem::path folder_;
    std::string directory_;
    PathTest is_on_disk_;
    AppendedFile changes_;
    AppendedFile data_;
    std::vector<Live> live_;
    std::vector<Index> values_;  ///< The node of each entry.
    std::set<Index> changed_entries_;
    std::map<std::pair<Index, std::string>, Index> entries_;
    std::map<std::pair<std::uint64_t, std::uint64_t>, Index> nodes_;
    std::unordered_map<std::string, Index> paths_;
};

}  // namespace faultrun::power
