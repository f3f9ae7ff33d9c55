#include "report/store/replay_inputs.hpp"

#include <re2/re2.h>

#include <algorithm>

#include "report/output_files.hpp"
#include "sys/fd.hpp"
#include "sys/files.hpp"
#include "sys/glob.hpp"
#include "sys/hash.hpp"
#include "sys/text.hpp"

namespace faultrun::report {

namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t script_bytes = 65536;
constexpr std::uintmax_t neighbour_bytes = 1 << 20;
constexpr std::size_t neighbour_limit = 100;

bool is_report_file(const std::string& path) {
    return path == "report.json" || path == "replay.yaml" || is_output_name(path);
}

std::string program_named_by(const model::CommandLine& command) {
    if (const auto* argv = std::get_if<model::Argv>(&command)) return argv->front();
    const std::string_view text = sys::trim(std::get<model::ShellCommand>(command).text);
    return std::string(text.substr(0, text.find_first_of(" \t\n")));
}

// The commands whose programs are looked for beside the scenario, `run` first.
template <class MaybeConst>
auto commands_of(MaybeConst& scenario) {
    std::vector commands{&scenario.run};
    for (auto& service : scenario.services) commands.push_back(&service.run);
    if (auto* command =
            scenario.recover ? std::get_if<model::CommandLine>(&*scenario.recover) : nullptr)
        commands.push_back(command);
    return commands;
}

bool is_or_is_beneath(const fs::path& path, const fs::path& top) {
    return path == top || sys::is_beneath(path, top);
}

bool brings(const std::vector<model::CarriedFile>& entries, const std::string& relative) {
    return std::ranges::any_of(entries, [&](const model::CarriedFile& it) {
        return is_or_is_beneath(fs::path(relative).lexically_normal(), it.destination);
    });
}

// The paths that follow $SCENARIO_DIR/, as views into the text.
std::vector<std::string_view> paths_named_in(const std::string& text) {
    static const re2::RE2 reference(R"re(\$\{?SCENARIO_DIR\}?\\?"?/([^\s"'\\;|&<>(),\]}]+))re",
                                    re2::RE2::Latin1);
    std::vector<std::string_view> paths;
    re2::StringPiece rest(text);
    for (re2::StringPiece found; re2::RE2::FindAndConsume(&rest, reference, &found);) {
        std::string_view path(found.data(), found.size());
        // What is chosen at run time lies somewhere in the folder before it.
        if (const auto open = path.find_first_of("$*?["); open != path.npos) {
            const auto slash = path.rfind('/', open);
            path = path.substr(0, slash == path.npos ? 0 : slash);
        }
        paths.push_back(path);
    }
    return paths;
}

}  // namespace

ReplayInputs::ReplayInputs(const model::Scenario& scenario, const fs::path& executable,
                           fs::path reports)
    : directory_(scenario.directory),
      reports_(std::move(reports)),
      links_(scenario.links),
      excluded_(scenario.excluded) {
    // A folder that is too large to carry is copied from the original again.
    for (const std::string& glob : excluded_)
        files_.push_back('!' + scenario::escape_variables(glob));
    for (const model::CarriedFile& file : scenario.files) {
        if (std::error_code error; fs::equivalent(file.source, reports_, error)) continue;
        const std::string entry = scenario::escape_variables(sys::glob_escape(file.destination));
        // An absolute entry lands under its base name.
        const bool aside = is_report_file(file.destination);
        files_.push_back(aside ? "${SCENARIO_DIR}/outside/" + entry : entry);
        add(file.source, aside ? "outside/" + file.destination : file.destination);
    }
    for (const model::CarriedFile& link : links_) add_link(link);
    if (scenario.source == nullptr) return;
    bool uses_folder = false;
    for (const model::CommandLine* command : commands_of(scenario)) {
        const std::string program = program_named_by(*command);
        if (program.find('/') == std::string::npos || program.starts_with('/') ||
            brings(links_, program))
            continue;
        std::error_code error;
        const bool is_beside = fs::exists(directory_ / program, error);
        // Only the program's own executable is recorded. `build` may have made any other, unless
        // its path climbs out of the run directory.
        const bool is_from_beside =
            command == &scenario.run
                ? executable == directory_ / program
                : is_beside && !brings(scenario.files, program) &&
                      (scenario.workdir.empty()
                           ? scenario.build.empty() || program.starts_with("../")
                           : !fs::exists(fs::path(scenario.workdir) / program, error));
        uses_folder |=
            add_program(program, is_from_beside) && scenario.build.empty() && is_beside &&
            std::ranges::count(scenario.files, fs::path(program).lexically_normal().native(),
                               &model::CarriedFile::destination) == 0;
    }
    // The run directory comes first, and a `workdir` is the same one in a replay.
    if (std::error_code error;
        scenario.workdir.empty() ||
        !fs::exists(fs::path(scenario.workdir) / scenario.stdin_file, error)) {
        add_from_beside(scenario.stdin_file);
        stdin_file_ = new_path_of(scenario.stdin_file);
    }
    const std::vector<std::string> none;
    const std::string text = scenario::to_yaml(scenario, {.files = none, .links = none});
    add_named_in(text);
    // The list grows as it is read.
    for (std::size_t i = 0; i < items_.size(); ++i) {  // NOLINT(modernize-loop-convert)
        std::error_code error;
        if (items_[i].hash.empty() || fs::file_size(items_[i].source, error) > script_bytes)
            continue;
        add_named_in(sys::read_file(items_[i].source).value_or(""));
    }
    if (uses_folder || text.find("SCENARIO_DIR") != std::string::npos) add_neighbours();
}

// What runs from the scenario's folder may import or open anything else in it.
void ReplayInputs::add_neighbours() {
    std::error_code error;
    std::vector<fs::path> entries(fs::directory_iterator(directory_, error),
                                  fs::directory_iterator{});
    // A crowded folder, such as /tmp, is not the scenario's own.
    if (entries.size() > neighbour_limit) return;
    std::ranges::sort(entries, {}, [&](const fs::path& it) {
        return std::pair(fs::is_directory(it, error), it);
    });
    const std::uintmax_t budget = std::min(cargo_bytes, bytes_ + neighbour_bytes);
    for (const fs::path& entry : entries) {
        const std::string name = entry.filename();
        const bool is_scenario = entry.extension() == ".yaml" || entry.extension() == ".yml";
        const bool holds_reports =
            fs::exists(entry / "summary.json", error) || fs::exists(entry / "report.json", error);
        const bool is_plain = fs::is_regular_file(entry, error) || fs::is_directory(entry, error);
        if (name.starts_with('.') || is_scenario || is_report_file(name) || holds_reports ||
            !is_plain || sys::covered_beneath(excluded_, "", name))
            continue;
        add(entry, name, budget);
    }
}

// An absolute entry lands under its base name. One that belongs in a folder is reached through a
// link beside replay.yaml instead.
void ReplayInputs::add_link(const model::CarriedFile& link) {
    const bool is_nested = fs::path(link.destination).has_parent_path();
    link_entries_.push_back(
        scenario::escape_variables(sys::glob_escape(is_nested ? link.destination : link.source)));
    if (is_nested) items_.push_back({link.source, link.destination, "", false});
}

bool ReplayInputs::is_linked(const fs::path& source) const {
    return std::ranges::any_of(links_, [&](const model::CarriedFile& link) {
        return is_or_is_beneath(source.lexically_normal(), link.source);
    });
}

bool ReplayInputs::add_program(const std::string& program, bool is_from_beside) {
    const fs::path file = directory_ / program;
    if (is_from_beside) {
        std::error_code error;
        // A script in the scenario's folder travels with its neighbours.
        const bool is_outside = !sys::is_beneath(fs::canonical(file, error), directory_);
        if (environment_holding(file, directory_) || loads_libraries_beside_it(file) ||
            (is_outside && uses_own_path(file))) {
            // A virtualenv's python is a link, which must not be resolved.
            programs_[program] = fs::canonical(file.parent_path(), error) / file.filename();
            return false;
        }
    }
    add_from_beside(program);
    if (const auto moved = new_path_of(program); moved && is_from_beside)
        programs_[program] = *moved;
    return true;
}

void ReplayInputs::move_program(model::CommandLine& command) const {
    const std::string program = program_named_by(command);
    const auto moved = programs_.find(program);
    if (moved == programs_.end()) return;
    if (auto* argv = std::get_if<model::Argv>(&command)) {
        argv->front() = moved->second;
    } else {
        std::string& text = std::get<model::ShellCommand>(command).text;
        text.replace(text.find(program), program.size(), sys::shell_quote(moved->second));
    }
}

void ReplayInputs::add_named_in(const std::string& text) {
    for (const std::string_view path : paths_named_in(text)) add_from_beside(std::string(path));
}

std::string ReplayInputs::place_for(const std::string& relative) {
    std::string path = fs::path(relative).lexically_normal();
    if (path.ends_with('/')) path.pop_back();
    if (path == "." || path.ends_with("..") || is_report_file(path)) return "";
    std::size_t levels = 0;
    for (; path.starts_with("../"); ++levels) path.erase(0, 3);
    if (levels == 0) return path;
    // ../data and ../../data are two things.
    const std::string next = outside_.empty() ? "outside" : "outside-" + std::to_string(levels);
    return outside_.emplace(levels, next).first->second + '/' + path;
}

void ReplayInputs::add_from_beside(const std::string& relative) {
    std::error_code error;
    const fs::path file = directory_ / relative;
    if (relative.empty() || relative.starts_with('/') || !fs::exists(file, error)) return;
    const std::string path = place_for(relative);
    if (path.empty()) return;
    if (fs::path(relative).lexically_normal().native().starts_with("../"))
        moved_.emplace(relative, relative.ends_with('/') ? path + '/' : path);

    // Scripts name these too, and are carried as they are, so a link leads back to the original.
    auto original = environment_holding(file, directory_);
    if (!original && loads_libraries_beside_it(file)) original = file;
    if (!original) return add(file, path);
    const std::string link = place_for(original->lexically_relative(directory_));
    if (!link.empty() && std::ranges::count(items_, link, &Item::path) == 0)
        items_.push_back({fs::canonical(*original, error), link, "", false});
}

void ReplayInputs::add(const fs::path& source, const std::string& path,
                       std::optional<std::uintmax_t> budget) {
    const auto is_known = [&](const std::string& other) {
        return std::ranges::count(items_, other, &Item::path) > 0;
    };
    std::error_code error;
    if (is_known(path) || fs::equivalent(source, reports_, error)) return;

    std::vector<Item> found{{fs::canonical(source, error), path, "", true}};
    if (error) return;
    if (is_linked(source)) {
        if (!budget) items_.push_back({found[0].source, path, "", false});
        return;
    }
    std::uintmax_t bytes = fs::is_regular_file(source, error) ? fs::file_size(source, error) : 0;
    const auto fits = [&] {
        return bytes_ + bytes <= budget.value_or(cargo_bytes) &&
               items_.size() + found.size() <= cargo_files;
    };
    for (fs::recursive_directory_iterator entry(source, error), end;
         !error && entry != end && fits(); entry.increment(error)) {
        std::error_code ignored;
        const fs::path place = path / entry->path().lexically_relative(source);
        if (fs::equivalent(entry->path(), reports_, ignored) || is_linked(entry->path()) ||
            sys::covered_beneath(excluded_, path, place.native())) {
            entry.disable_recursion_pending();
            continue;
        }
        const bool outside = entry->is_symlink(ignored) && sys::leads_out(entry->path(), source);
        const fs::path file = outside ? fs::canonical(entry->path(), ignored) : entry->path();
        if (fs::is_regular_file(fs::symlink_status(file))) bytes += fs::file_size(file, ignored);
        found.push_back({file, place, "", !outside || !fs::is_directory(file)});
    }
    if (fits()) {
        bytes_ += bytes;
    } else if (budget) {
        return;
    } else {
        found.resize(1);
        found[0].copied = false;
    }
    for (Item& item : found) {
        if (is_known(item.path)) continue;
        if (fs::is_regular_file(fs::symlink_status(item.source, error)))
            item.hash = sys::hash_file(item.source).value_or("");
        items_.push_back(std::move(item));
    }
}

std::string ReplayInputs::replay_yaml(const model::Scenario& scenario,
                                      scenario::Rewrite rewrite) const {
    if (!scenario.files.empty()) rewrite.files = files_;
    model::Scenario edited = scenario;
    for (model::CommandLine* command : commands_of(edited)) move_program(*command);
    rewrite.stdin_file = stdin_file_;
    if (!moved_.empty())
        rewrite.each_value = [this](const std::string& it) { return with_references_moved(it); };
    return scenario::to_yaml(edited, rewrite);
}

std::optional<std::string> ReplayInputs::new_path_of(const std::string& relative) const {
    const auto found = moved_.find(relative);
    return found != moved_.end() ? std::optional(found->second) : std::nullopt;
}

std::string ReplayInputs::with_references_moved(const std::string& text) const {
    std::string result;
    std::size_t done = 0;
    for (const std::string_view path : paths_named_in(text)) {
        const auto moved = new_path_of(std::string(path));
        if (!moved) continue;
        const auto at = static_cast<std::size_t>(path.data() - text.data());
        result.append(text, done, at - done).append(*moved);
        done = at + path.size();
    }
    return result.append(text, done);
}

std::vector<InputFile> ReplayInputs::put_into(const fs::path& folder) const {
    std::vector<InputFile> listed;
    for (const Item& item : items_) {
        const fs::path to = folder / item.path;
        const fs::file_status status = fs::symlink_status(item.source);
        const bool is_folder = item.copied && fs::is_directory(status);
        // A link that stands for something too large must not be written through.
        const fs::path parent = fs::weakly_canonical(to.parent_path());
        if (parent != (fs::canonical(folder) / item.path).parent_path() || !fs::exists(status) ||
            (!is_folder && fs::exists(fs::symlink_status(to)))) {
            continue;
        }
        fs::create_directories(is_folder ? to : parent);
        if (!item.copied) {
            fs::create_symlink(item.source, to);
        } else if (fs::is_symlink(status)) {
            fs::copy_symlink(item.source, to);
        } else if (!item.hash.empty()) {
            sys::replace_with_copy(to, item.source);
        }
        listed.push_back({item.path, item.hash, item.copied});
    }
    return listed;
}

}  // namespace faultrun::report
