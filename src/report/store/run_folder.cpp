#include "report/store/run_folder.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "report/output_files.hpp"
#include "sys/files.hpp"
#include "sys/hash.hpp"

namespace faultrun::report {

namespace {

namespace fs = std::filesystem;

// report.json is moved last, so that it never describes files that are not there yet.
constexpr std::array own_files{"replay.yaml", "stdout.txt", "stderr.txt", "report.json"};

// The user's own file, under a name that the next report may need.
bool has_unlisted_output(const fs::path& folder, const Run& report) {
    const std::vector<OutputFile> listed = other_outputs(report);
    std::error_code error;
    return std::any_of(fs::directory_iterator(folder, error), {}, [&](const auto& entry) {
        const std::string name = entry.path().filename();
        return is_output_name(name) && std::ranges::count(own_files, name) == 0 &&
               (entry.is_directory(error) ||
                std::ranges::count(listed, name, &OutputFile::file) == 0);
    });
}

bool has_edited_file(const fs::path& folder, const Run& report) {
    return std::ranges::any_of(report.inputs.files, [&](const InputFile& file) {
        std::error_code error;
        const fs::path path = fs::weakly_canonical(folder / file.path, error);
        return !file.hash.empty() && sys::is_beneath(path, fs::canonical(folder, error)) &&
               fs::is_regular_file(fs::symlink_status(folder / file.path, error)) &&
               sys::hash_file(path) != file.hash;
    });
}

// Removes the files that an earlier report in this folder carried or listed as output. Its word is
// taken only for what lies in the folder, with no link on the way.
void unload(const fs::path& folder) {
    const auto old = usable_report(folder);
    if (!old) return;
    std::vector<InputFile> files = old->inputs.files;
    for (const std::string& path : old->cut ? old->cut->saved : Texts{}) files.push_back({path});
    const fs::path base = fs::canonical(folder);
    for (const OutputFile& output : other_outputs(*old)) fs::remove(base / output.file);
    for (auto file = files.rbegin(); file != files.rend(); ++file) {
        std::error_code error;
        fs::path path = (base / file->path).lexically_normal();
        if (!path.has_filename() || !sys::is_beneath(path, base) ||
            fs::canonical(path.parent_path(), error) != path.parent_path())
            continue;
        while (path != base && fs::remove(path, error)) path = path.parent_path();
    }
}

// Leaves in `from` what has something in its way.
void move_entry(const fs::path& from, const fs::path& to) {
    const fs::file_status there = fs::symlink_status(to);
    if (!fs::exists(there)) return fs::rename(from, to);
    if (!fs::is_directory(there) || !fs::is_directory(fs::symlink_status(from))) return;
    for (const fs::path& entry : std::vector<fs::path>(fs::directory_iterator(from), {}))
        move_entry(entry, to / entry.filename());
}

}  // namespace

std::optional<Run> usable_report(const fs::path& folder) try {
    return read_report(folder);
} catch (const BadReport&) {
    return std::nullopt;
}

std::vector<std::string> replay_lacks(const fs::path& folder, const Run& report) {
    std::vector<std::string> lacks;
    std::error_code error;
    if (!fs::is_regular_file(folder / "replay.yaml", error)) {
        lacks.emplace_back("lacks replay.yaml");
    } else if (fs::is_empty(folder / "replay.yaml", error)) {
        lacks.emplace_back("has an empty replay.yaml");
    }
    for (const auto& [path, hash, carried] : report.inputs.files) {
        const fs::file_status status = fs::symlink_status(folder / path, error);
        // A link may lead to a file on the machine that made the run, so it is not followed.
        if (!fs::exists(status)) {
            lacks.push_back("lacks " + path);
        } else if (fs::is_regular_file(status) && !hash.empty() &&
                   sys::hash_file(folder / path) != hash) {
            lacks.push_back("has a changed " + path);
        }
    }
    return lacks;
}

bool is_free(const fs::path& folder) {
    std::error_code error;
    const fs::file_status status = fs::symlink_status(folder, error);
    if (!fs::exists(status)) return true;
    if (!fs::is_directory(status)) return false;
    if (fs::is_empty(folder, error)) return true;
    const auto is_folder = [&](const char* name) {
        return fs::is_directory(fs::symlink_status(folder / name, error));
    };
    if (fs::is_symlink(folder / "report.json", error) || std::ranges::any_of(own_files, is_folder))
        return false;
    const auto report = usable_report(folder);
    return report && !has_edited_file(folder, *report) && !has_unlisted_output(folder, *report);
}

void move_in(const fs::path& draft, const fs::path& folder, Run& run) {
    sys::replace_file(draft / "report.json", json_text(run));
    if (!fs::exists(fs::symlink_status(folder))) return fs::rename(draft, folder);

    unload(folder);
    for (const fs::path& entry : std::vector<fs::path>(fs::directory_iterator(draft), {})) {
        if (std::ranges::count(own_files, entry.filename()) == 0)
            move_entry(entry, folder / entry.filename());
    }
    const auto is_left = [&](const InputFile& file) {
        std::error_code error;
        return fs::exists(fs::symlink_status(draft / file.path, error));
    };
    if (std::erase_if(run.inputs.files, is_left) > 0)
        sys::replace_file(draft / "report.json", json_text(run));
    for (const char* name : own_files) {
        if (fs::exists(draft / name)) {
            fs::rename(draft / name, folder / name);
        } else {
            fs::remove(folder / name);
        }
    }
}

}  // namespace faultrun::report
