#include "power/record/record_writer.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "model/name_shapes.hpp"
#include "power/states/layout.hpp"
#include "sys/hash.hpp"
#include "sys/lookup.hpp"

namespace faultrun::power {

namespace {

namespace fs = std::filesystem;

fs::path made(fs::path folder) {
    fs::create_directories(folder);
    return folder;
}

std::uint16_t label_of(const std::string& name) {
    const std::string hash = sys::hash_text(name_shape(name));
    return static_cast<std::uint16_t>(std::stoul(hash.substr(0, 4), nullptr, 16));
}

bool is_mount_point(const std::string& path) {
    struct statx info {};
    return ::statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, STATX_TYPE, &info) == 0 &&
           (info.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
}

std::set<std::string> names_in_folder(const std::string& folder) {
    std::set<std::string> names;
    std::error_code error;
    for (const auto& entry : fs::directory_iterator(folder, error))
        names.insert(entry.path().filename());
    if (error && error != std::errc::no_such_file_or_directory)
        throw std::system_error(error, "cannot keep a copy of " + folder);
    return names;
}

}  // namespace

RecordWriter::RecordWriter(fs::path folder, std::string directory, PathTest is_on_disk)
    : folder_(made(std::move(folder))),
      directory_(std::move(directory)),
      is_on_disk_(std::move(is_on_disk)),
      changes_(folder_ / changes_file),
      data_(folder_ / data_file) {
    live_[take_in("", status_of(directory_).value())].names = 1;
}

Index RecordWriter::find(std::uint64_t device, std::uint64_t inode) const {
    const auto found = nodes_.find({device, inode});
    return found != nodes_.end() ? found->second : none;
}

Index RecordWriter::path_index(const std::string& path) {
    const auto [found, is_new] = paths_.try_emplace(path, static_cast<Index>(paths_.size()));
    if (is_new) catalogue.paths.push_back(path.empty() ? "." : path);
    return found->second;
}

Index RecordWriter::add_node(const std::string& real, const Status& status,
                             const std::string& name) {
    const auto node = static_cast<Index>(live_.size());
    catalogue.nodes.push_back(
        {.attributes = attributes_of(real, status),
         .link_target = S_ISLNK(status.st_mode) ? sys::read_link(real).value_or("") : "",
         .is_new = true,
         .label = label_of(name)});
    live_.emplace_back();
    return nodes_[{status.st_dev, status.st_ino}] = node;
}

Contents RecordWriter::copy_contents(const std::string& path, const Status& status) {
    Contents contents{.size = static_cast<std::uint64_t>(status.st_size)};
    const sys::Fd file = open_own(real(path), O_RDONLY);
    if (!file && errno == ENOENT) return {};
    if (!file) sys::throw_errno("cannot keep a copy of " + path);
    for (off_t at = 0; at < status.st_size && (at = ::lseek(file.get(), at, SEEK_DATA)) >= 0;) {
        const off_t end = std::min(::lseek(file.get(), at, SEEK_HOLE), status.st_size);
        if (end <= at) break;
        const std::uint64_t source = data_.size();
        read_range(file.get(), at, end - at, [&](std::string_view it) { data_.append(it); });
        contents.extents.push_back({static_cast<std::uint64_t>(at), data_.size() - source, source});
        at = end;
    }
    return contents;
}

Index RecordWriter::take_in(const std::string& path, const Status& status) {
    if (!path.empty() && is_mount_point(real(path))) {
        throw std::runtime_error(path +
                                 " is a mount, and faultrun rolls back only its own files: "
                                 "copy what it holds into the run directory");
    }
    const Index known = find(status.st_dev, status.st_ino);
    if (known != none && has_name(known) && !S_ISDIR(status.st_mode) && status.st_nlink > 1) {
        catalogue.nodes[known].on_disk |= is_on_disk_(path);
        return known;
    }
    const Index node = add_node(real(path), status, path);
    catalogue.nodes[node].is_new = false;
    catalogue.nodes[node].on_disk = is_on_disk_(path);
    if (S_ISREG(status.st_mode)) catalogue.nodes[node].contents = copy_contents(path, status);
    live_[node].size = catalogue.nodes[node].contents.size;
    if (!S_ISDIR(status.st_mode)) return node;
    for (const std::string& name : names_in_folder(real(path))) {
        const std::string child = child_of(path, name);
        const auto found = status_of(real(child));
        if (!found) continue;
        const Index inner = take_in(child, *found);
        const Index entry = entry_in(node, name);
        catalogue.entries[entry].first = inner;
        set_entry(entry, inner);
    }
    return node;
}

Index RecordWriter::entry_in(Index folder, const std::string& name) {
    const auto [found, is_new] =
        entries_.try_emplace({folder, name}, static_cast<Index>(values_.size()));
    if (is_new) {
        catalogue.entries.push_back({folder, name});
        values_.push_back(none);
    }
    return found->second;
}

Index RecordWriter::entry_at(const std::string& path) {
    if (path.empty()) return none;
    const std::string parent = parent_of(path);
    Index folder = root_node;
    if (!parent.empty()) {
        Index above = entry_at(parent);
        if (above != none && values_[above] == none) above = observed_entry(parent);
        folder = above != none ? values_[above] : none;
    }
    return folder != none ? entry_in(folder, std::string(sys::base_name(path))) : none;
}

bool RecordWriter::is_same_file(Index node, const std::optional<Status>& status) const {
    return status ? node != none && find(status->st_dev, status->st_ino) == node : node == none;
}

Index RecordWriter::observed_entry(const std::string& path) {
    const Index entry = entry_at(path);
    if (entry != none && !is_same_file(values_[entry], status_of(real(path)))) adopt(entry, path);
    return entry;
}

// When it was made is not known, so it counts as there from the start if the name allows.
void RecordWriter::adopt(Index entry, const std::string& path) {
    if (!sys::contains(catalogue.foreign, path)) catalogue.foreign.push_back(path);
    const auto status = status_of(real(path));
    const Index node = status ? take_in(path, *status) : none;
    if (!changed_entries_.contains(entry)) {
        catalogue.entries[entry].first = node;
        return set_entry(entry, node);
    }
    Change change{.kind = node != none ? ChangeKind::link : ChangeKind::remove,
                  .is_foreign = true,
                  .node = node != none ? node : values_[entry],
                  .path = path_index(path),
                  .printed = catalogue.printed};
    (node != none ? change.to : change.from) = entry;
    add(change);
}

void RecordWriter::set_entry(Index entry, Index node) {
    if (values_[entry] != none) --live_[values_[entry]].names;
    if (node != none) ++live_[node].names;
    values_[entry] = node;
}

void RecordWriter::put_on_disk(Index node) {
    if (std::exchange(catalogue.nodes[node].on_disk, true)) return;
    for (auto it = entries_.lower_bound({node, ""});
         it != entries_.end() && it->first.first == node; ++it) {
        if (values_[it->second] != none) put_on_disk(values_[it->second]);
    }
}

void RecordWriter::add(Change change) {
    if (change.to != none) {
        change.other = values_[change.to];
        const Index path = change.to_path != none ? change.to_path : change.path;
        if (is_on_disk_(catalogue.paths[path])) put_on_disk(change.node);
        if (change.swaps && is_on_disk_(catalogue.paths[change.path])) put_on_disk(change.other);
        set_entry(change.to, change.node);
        changed_entries_.insert(change.to);
    }
    if (change.from != none) {
        set_entry(change.from, change.swaps ? change.other : none);
        changed_entries_.insert(change.from);
    }
    if (change.node != none) {
        Live& live = live_[change.node];
        change.old_size = live.size;
        if (change.kind == ChangeKind::write) live.size = std::max(live.size, change.bytes.end());
        if (change.kind == ChangeKind::resize) live.size = change.size;
        change.size = live.size;
        live.is_changed |= !change.changes_names() && !change.is_sync();
    }
    changes_.append({reinterpret_cast<const char*>(&change), sizeof change});
}

void RecordWriter::compare(
    Index folder, const std::string& path,
    const std::function<bool(Index, const std::string&, const Status&)>& is_intact,
    std::vector<Mismatch>& found) {
    std::set<std::string> names = names_in_folder(real(path));
    for (auto it = entries_.lower_bound({folder, ""});
         it != entries_.end() && it->first.first == folder; ++it)
        names.insert(it->first.second);
    for (const std::string& name : names) {
        const std::string child = child_of(path, name);
        const Index entry = entry_in(folder, name);
        const Index node = values_[entry];
        const auto status = status_of(real(child));
        if (!is_same_file(node, status) || (status && !is_intact(node, child, *status))) {
            found.push_back({child, entry});
        } else if (status && S_ISDIR(status->st_mode)) {
            compare(node, child, is_intact, found);
        }
    }
}

std::vector<std::string> RecordWriter::finish(bool has_helpers) {
    changes_.flush();
    data_.flush();
    std::vector<Mismatch> mismatches;
    {
        const Record record(catalogue, folder_);
        const History history(record, DiskModel::journal);
        const auto is_intact = [&](Index node, const std::string& path, const Status& status) {
            if ((status.st_mode & S_IFMT) != (record.node(node).attributes.mode & S_IFMT))
                return false;
            if (!S_ISREG(status.st_mode)) return true;
            if (!live_[node].is_changed && !record.node(node).is_new) {
                return static_cast<std::uint64_t>(status.st_size) == live_[node].size &&
                       nanoseconds_of(status.st_mtim) == record.node(node).attributes.modified;
            }
            const sys::Fd file = open_own(real(path), O_RDONLY);
            return file && record.data().is_in(file.get(), seen_contents(history, node, size()));
        };
        compare(root_node, "", is_intact, mismatches);
    }
    std::vector<std::string> unaccounted =
        has_helpers ? std::vector<std::string>{} : catalogue.foreign;
    for (const auto& [path, entry] : mismatches) {
        const Index node = values_[entry];
        const bool is_programs =
            node != none && (live_[node].is_changed || catalogue.nodes[node].is_new);
        // A helper may take away what the program has made for it.
        if (has_helpers && (!is_programs || !status_of(real(path)))) {
            adopt(entry, path);
        } else if (!sys::contains(unaccounted, path)) {
            unaccounted.push_back(path);
        }
    }
    changes_.flush();
    data_.flush();
    catalogue.save(folder_);
    return unaccounted;
}

}  // namespace faultrun::power
