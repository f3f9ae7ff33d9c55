#include "power/record/record.hpp"

#include <fcntl.h>

#include <cereal/archives/binary.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/utility.hpp>
#include <cereal/types/vector.hpp>
#include <fstream>

#include "model/members.hpp"

namespace faultrun::power {

FAULTRUN_MEMBERS(Extent, offset, length, source)
FAULTRUN_MEMBERS(Contents, size, extents)
FAULTRUN_MEMBERS(Attributes, mode, user, group, modified, extended)
FAULTRUN_MEMBERS(Node, attributes, contents, link_target, on_disk, is_new, was_read, label)
FAULTRUN_MEMBERS(Entry, folder, name, first)
FAULTRUN_MEMBERS(Site, syscall, stack)
FAULTRUN_MEMBERS(Catalogue, nodes, entries, attributes, sites, paths, changes_before_ready, printed,
                 foreign)

void Catalogue::save(const std::filesystem::path& folder) const {
    std::ofstream file(folder / "catalogue", std::ios::binary);
    cereal::BinaryOutputArchive archive(file);
    archive(*this);
    if (!file.flush()) sys::throw_errno("cannot write the record of the disk");
}

Catalogue Catalogue::load(const std::filesystem::path& folder) {
    std::ifstream file(folder / "catalogue", std::ios::binary);
    cereal::BinaryInputArchive archive(file);
    Catalogue catalogue;
    archive(catalogue);
    return catalogue;
}

Record::Record(const Catalogue& lists, const std::filesystem::path& folder)
    : catalogue(lists),
      changes_(sys::open_file(folder / changes_file, O_RDONLY).get()),
      data_(folder / data_file) {}

std::span<const Change> Record::changes() const {
    const std::string_view bytes = changes_.text();
    return {reinterpret_cast<const Change*>(bytes.data()), bytes.size() / sizeof(Change)};
}

std::uint64_t Record::printed_at(Index moment) const {
    return moment < size() ? (*this)[moment].printed : catalogue.printed;
}

DiskCall Record::call_of(Index change) const {
    const Change& it = (*this)[change];
    const auto path = [&](Index index) { return index != none ? catalogue.paths[index] : ""; };
    const Site site = it.site != none ? catalogue.sites[it.site] : Site{};
    const bool is_resize = it.kind == ChangeKind::resize;
    const bool replaces = it.kind == ChangeKind::rename  ? it.other != none
                          : it.kind == ChangeKind::write ? it.bytes.offset < it.old_size
                                                         : is_resize && it.size < it.old_size;
    return {.kind = it.kind,
            .syscall = site.syscall,
            .path = path(it.path),
            .to = path(it.to_path),
            .bytes = is_resize ? it.size : it.bytes.length,
            .replaces = replaces,
            .stack = site.stack};
}

}  // namespace faultrun::power
