#include "scenario/keys/file_rows.hpp"

#include <algorithm>
#include <filesystem>
#include <map>

#include "sys/glob.hpp"
#include "sys/lookup.hpp"

namespace faultrun::scenario {

namespace {

// One entry of `files` or `links`, with what it found.
struct Inclusion {
    Value written;
    const std::vector<CarriedFile>* found;
    std::size_t exclusions_before;
};

class FileList {
public:
    FileList(const Entry& entry, const std::string& directory)
        : entry_(entry), directory_(directory) {
        const std::size_t mistakes = entry.reader.problems().count();
        entry.each([&](const Value& value) {
            if (is_exclusion(value, directory)) return globs_.push_back(parse_exclusion(value));
            inclusions_.push_back({value, &entry.reader.files(value, directory), globs_.size()});
        });
        if (inclusions_.empty() && !globs_.empty() && entry.reader.problems().count() == mistakes) {
            entry.reader.problems().add({entry.node().offset, "this only says what to leave out",
                                         "also say what to take, as in ['.', '!data/**']"});
        }
        for (const Inclusion& inclusion : inclusions_) {
            entry.reader.problems().attempt([&] {
                for (const CarriedFile& file : *inclusion.found) add(inclusion, file);
            });
        }
    }

    std::vector<CarriedFile> files;
    std::vector<std::string> excluded;

private:
    void add(const Inclusion& inclusion, const CarriedFile& file) {
        const Value& value = inclusion.written;
        entry_.reader.spend(sizeof file + file.source.size() + file.destination.size(),
                            value.offset);
        if (is_left_out(inclusion, file)) return;
        const auto [taken, fresh] = source_of_.emplace(file.destination, file.source);
        if (fresh) files.push_back(file);
        if (taken->second == file.source) return;
        value.reject(fmt::format("brings a second {} into the run", quote(file.destination)),
                     "a file from outside the scenario's folder keeps only its base name");
    }

    bool is_left_out(const Inclusion& inclusion, const CarriedFile& file) {
        const std::string written =
            std::filesystem::path(inclusion.written.text).lexically_normal();
        for (std::size_t i = 0; i < globs_.size(); ++i) {
            const auto glob = exclusion_for(globs_[i], file, directory_);
            if (!glob) continue;
            if (!sys::contains(excluded, *glob)) excluded.push_back(*glob);
            const bool brings_back =
                i < inclusion.exclusions_before && written != "." &&
                (sys::glob_covers(globs_[i], written) || !sys::has_wildcard(written) ||
                 written == sys::glob_escape(file.destination));
            if (!brings_back && sys::glob_covers(*glob, file.destination)) return true;
        }
        return false;
    }

    const Entry& entry_;
    const std::string& directory_;
    std::vector<std::string> globs_;
    std::vector<Inclusion> inclusions_;
    std::map<std::string, std::string> source_of_;
};

void read_files(Scenario& scenario, const Entry& entry) {
    FileList list(entry, scenario.directory);
    scenario.files = std::move(list.files);
    scenario.excluded = std::move(list.excluded);
}

void read_links(Scenario& scenario, const Entry& entry) {
    FileList list(entry, scenario.directory);
    scenario.links = std::move(list.files);
    for (const CarriedFile& link : scenario.links) {
        const auto is_inside = [&](const std::string& glob) {
            return glob.starts_with(link.destination + '/');
        };
        if (std::ranges::none_of(list.excluded, is_inside)) continue;
        entry.reader.problems().add(
            {entry.node().offset,
             fmt::format("nothing can be left out of the link {}", quote(link.destination)),
             "link what is in the folder with /*, or copy it with 'files'"});
    }
}

Node write_entries(const Scenario& scenario, const std::vector<CarriedFile>& files,
                   const std::vector<std::string>& excluded) {
    std::vector<std::string> entries;
    entries.reserve(excluded.size() + files.size());
    for (const std::string& glob : excluded) entries.push_back('!' + glob);
    for (const CarriedFile& file : files) {
        const bool inside =
            std::filesystem::path(scenario.directory) / file.destination == file.source;
        entries.push_back(sys::glob_escape(inside ? file.destination : file.source));
    }
    return list_of(entries, literal);
}

}  // namespace

Row<Scenario> files_row() {
    return {{"files", Shape::text, Count::list,
             "Files, folders and globs to copy into the run directory. '!GLOB' leaves some out."},
            read_files,
            [](const Scenario& it) { return write_entries(it, it.files, it.excluded); }};
}

Row<Scenario> links_row() {
    return {{"links", Shape::text, Count::list,
             "Files, folders and globs to link into the run directory."},
            read_links,
            [](const Scenario& it) { return write_entries(it, it.links, {}); }};
}

}  // namespace faultrun::scenario
