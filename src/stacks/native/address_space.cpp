#include "stacks/native/address_space.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "stacks/runtimes/library_frames.hpp"
#include "sys/fd.hpp"
#include "sys/lookup.hpp"

namespace faultrun::stacks {
namespace {

// The first page holds the ELF headers and the build id, which tell one file from another.
constexpr std::size_t head_size = 4096;
constexpr std::size_t max_image_size = 64 << 20;
constexpr std::size_t max_modules = 256;

bool has_head(const ElfFile& file, std::string_view head) {
    const auto start = file.bytes().substr(0, head_size);
    return !start.empty() && head.starts_with(start);
}

}  // namespace

void ProcessView::refresh() {
    const auto text = sys::read_file(fmt::format("/proc/{}/maps", tid_));
    if (!text) sys::throw_errno("cannot read the process's memory map");
    AddressSpace now;
    for (sys::Region& region : sys::parse_maps(*text)) {
        Mapping mapping{std::move(region)};
        mapping.path = sys::without_deleted_mark(std::move(mapping.path));
        if (mapping.path.empty() && !mapping.executable) continue;
        const auto old = std::ranges::lower_bound(space_, mapping.start, {}, &Mapping::start);
        if (old != space_.end() && old->start == mapping.start && old->path == mapping.path) {
            mapping.module = old->module;
            mapping.head = old->head;
        }
        now.push_back(std::move(mapping));
    }
    space_ = std::move(now);
    fresh_ = true;
}

std::optional<Loaded> ProcessView::code_at(Address address) {
    auto found = look_up(address);
    if (fresh_ || (found && found->module)) return found;
    refresh();
    return look_up(address);
}

std::optional<Loaded> ProcessView::look_up(Address address) {
    const auto after = std::ranges::upper_bound(space_, address, {}, &Mapping::start);
    if (after == space_.begin()) return std::nullopt;
    const auto code = std::prev(after);
    if (address >= code->end || !code->executable) return std::nullopt;
    if (code->path.empty()) return Loaded{};

    // A small file's first page can be mapped once for each segment. The lowest is the start.
    std::optional<std::size_t> first;
    for (std::size_t i = after - space_.begin(); i-- > 0;) {
        if (space_[i].path == code->path && space_[i].offset == 0 &&
            (!first || space_[i].end == space_[*first].start)) {
            first = i;
        } else if (first) {
            break;
        }
    }
    return first ? load(*first) : Loaded{};
}

std::vector<Loaded> ProcessView::named_like_runtimes() {
    std::vector<Address> starts;
    for (const auto& mapping : space_) {
        if (mapping.executable && is_runtime_name(sys::base_name(mapping.path))) {
            starts.push_back(mapping.start);
        }
    }
    std::vector<Loaded> found;
    for (const auto start : starts) {
        if (auto loaded = code_at(start)) found.push_back(std::move(*loaded));
    }
    return found;
}

Loaded ProcessView::load(std::size_t first) {
    auto& mapping = space_[first];
    if (std::ranges::find(checked_, mapping.start) == checked_.end()) {
        auto head = memory_.bytes(mapping.start, head_size);
        if (!head || !head->starts_with(ELFMAG)) return {};
        if (*head != mapping.head) {
            // Another library may have taken the place of the one that the old maps name.
            if (!fresh_) return {};
            mapping.head = std::move(*head);
            mapping.module = open_file(mapping);
            if (!mapping.module) mapping.module = copy_from_memory(first);
        }
        checked_.push_back(mapping.start);
    }
    if (!mapping.module) return {};
    return {mapping.module, mapping.start - mapping.module->base()};
}

std::shared_ptr<Module> ProcessView::open_file(const Mapping& first) {
    if (!first.path.starts_with('/')) return {};
    // The second serves a process with its own mounts, the third a deleted executable.
    for (const auto& place : {first.path, fmt::format("/proc/{}/root{}", tid_, first.path),
                              fmt::format("/proc/{}/exe", tid_)}) {
        struct stat status {};
        if (::stat(place.c_str(), &status) < 0 || !S_ISREG(status.st_mode)) continue;
        auto file = ElfFile::open(place);
        if (!file || !has_head(*file, first.head)) continue;

        if (modules_.size() >= max_modules) {
            std::erase_if(modules_, [](const auto& entry) { return entry.second.use_count() < 2; });
        }
        auto& module =
            modules_[fmt::format("{} {} {} {}.{} {}", status.st_dev, status.st_ino, status.st_size,
                                 status.st_mtim.tv_sec, status.st_mtim.tv_nsec, first.path)];
        if (!module) module = std::make_shared<Module>(first.path, std::move(file));
        return module;
    }
    return {};
}

// The vDSO has no file, and a library's may be gone. The unwind tables are in memory all the same.
std::shared_ptr<Module> ProcessView::copy_from_memory(std::size_t first) {
    const auto& path = space_[first].path;
    std::string image;
    for (auto i = first; i < space_.size() && space_[i].path == path; ++i) {
        const auto& part = space_[i];
        // Where two segments share a page of the file, the earlier one has it unrelocated.
        const auto from = std::max<std::uint64_t>(part.offset, image.size());
        const auto to = part.offset + (part.end - part.start);
        if (to > max_image_size) break;
        if (from >= to) continue;
        const auto before = image.size();
        image.resize(to);
        if (!memory_.read_fresh(part.start + (from - part.offset), &image[from], to - from)) {
            image.resize(before);
        }
    }
    auto file = ElfFile::from_image(std::move(image));
    return file ? std::make_shared<Module>(path, std::move(file)) : nullptr;
}

}  // namespace faultrun::stacks
