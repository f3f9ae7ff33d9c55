#include "report/store/out_folder.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "report/formats/ci.hpp"
#include "report/formats/html.hpp"
#include "report/masked_run.hpp"
#include "report/output_files.hpp"
#include "report/run_stacks.hpp"
#include "report/store/replay_inputs.hpp"
#include "report/store/saved_state.hpp"
#include "sys/fd.hpp"
#include "sys/files.hpp"
#include "sys/text.hpp"

namespace faultrun::report {

namespace {

namespace fs = std::filesystem;

constexpr std::size_t slug_limit = 100;

struct SummaryFile {
    const char* name;
    const char* mark;  // Near the top of every such file that faultrun writes.
    std::string (*make)(const Summary& summary, const std::string& folder);
};

constexpr std::array summary_files{
    SummaryFile{"summary.json", R"("written_by": "faultrun")",
                [](const Summary& summary, const std::string&) { return json_text(summary); }},
    SummaryFile{"junit.xml", "<!-- Written by faultrun -->", junit_xml},
    SummaryFile{"index.html", "<!-- Written by faultrun -->", index_html},
};

bool may_replace(const fs::path& path, const char* mark) {
    // O_NONBLOCK, since opening a FIFO would wait for a writer.
    const sys::Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (!file) return errno == ENOENT;
    std::array<char, 512> start{};
    const ssize_t size = ::pread(file.get(), start.data(), start.size(), 0);
    return size == 0 ||
           (size > 0 && std::string_view(start.data(), size).find(mark) != std::string_view::npos);
}

void refuse_others_files(const fs::path& folder) {
    for (const SummaryFile& file : summary_files) {
        if (may_replace(folder / file.name, file.mark)) continue;
        throw std::runtime_error(fmt::format(
            "{} was not written by faultrun, so it stays: choose another folder with --out",
            (folder / file.name).native()));
    }
}

std::string slug(const std::string& name) {
    std::string text;
    for (const char c : sys::lower(name)) {
        if ((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '_') {
            text += c;
        } else if (!text.empty() && text.back() != '-') {
            text += '-';
        }
    }
    text.resize(std::min(text.size(), slug_limit));
    if (text.ends_with('-')) text.pop_back();
    return text.empty() ? "run" : text;
}

OutDirLock enter(const fs::path& folder) try {
    fs::create_directories(folder);
    return OutDirLock(folder);
} catch (const std::system_error& failure) {
    throw std::system_error(
        failure.code(),
        fmt::format("cannot write reports to '{}' (choose another folder with --out)",
                    folder.native()));
}

// Returns nothing if the folder no longer has the summary that another faultrun left there.
std::optional<Summary> added_to_stored(const fs::path& folder, const Summary& summary) try {
    const auto stored = read_summary(folder);
    return stored ? std::optional(sum_of(*stored, summary)) : std::nullopt;
} catch (const BadReport&) {
    return std::nullopt;
}

// Links stay links. `to` is new, so none is written through.
void copy_entries(const fs::path& from, const fs::path& to) {
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(from)) {
        const fs::path copy = to / entry.path().lexically_relative(from);
        if (entry.is_symlink()) {
            fs::copy_symlink(entry, copy);
        } else if (entry.is_directory()) {
            fs::create_directory(copy);
        } else if (entry.is_regular_file()) {
            sys::replace_with_copy(copy, entry);
        }
    }
}

}  // namespace

OutFolder::OutFolder(fs::path path, model::Variables environment)
    : path_(std::move(path)), lock_(enter(path_)), environment_(std::move(environment)) {
    refuse_others_files(path_);
}

OutFolder::~OutFolder() {
    if (!replaced_a_run_) return;
    lock_.alone([&] {
        if (lock_.is_taken(summary_files[0].name)) return;
        for (const SummaryFile& file : summary_files) {
            if (may_replace(path_ / file.name, file.mark)) ::unlink((path_ / file.name).c_str());
        }
    });
}

fs::path OutFolder::reserve(const model::Scenario& scenario, const std::string& suffix) {
    const std::string base = slug(scenario.name) + suffix;
    for (int attempt = 1;; ++attempt) {
        const std::string name = attempt == 1 ? base : fmt::format("{}-{}", base, attempt);
        // A report that is being replayed must not be written over.
        if (std::error_code error; reserved_.insert(name).second && is_free(path_ / name) &&
                                   !fs::equivalent(path_ / name, scenario.directory, error)) {
            return path_ / name;
        }
    }
}

// Not done in reserve(), where each partition also names the runs of the others.
fs::path OutFolder::take(const fs::path& wanted) {
    std::string name = wanted.filename();
    lock_.alone([&] {
        for (int attempt = 2; lock_.is_taken(name) || !is_free(path_ / name); ++attempt) {
            const std::string next = fmt::format("{}-{}", wanted.filename().native(), attempt);
            if (reserved_.insert(next).second) name = next;
        }
        lock_.take(name);
    });
    return path_ / name;
}

Run OutFolder::publish(const fs::path& wanted, const Fill& fill) try {
    // The program may have removed it.
    fs::create_directories(path_);
    const fs::path folder = take(wanted);
    const sys::TempFolder drafts(path_, OutDirLock::draft_prefix);
    // A folder of its own, which gets the usual mode.
    const fs::path draft = drafts.path() / "run";
    fs::create_directory(draft);
    Run run = fill(draft, folder);
    const bool replaces = fs::exists(folder);
    move_in(draft, folder, run);
    published_.push_back(folder);
    replaced_a_run_ = replaced_a_run_ || replaces;
    return run;
} catch (const std::system_error& failure) {
    throw std::system_error(failure.code(), "cannot write the report " + wanted.native());
}

Run OutFolder::write_run(const story::JudgedRun& judged, const fs::path& folder,
                         const fs::path& capture_folder, const FindingNotes& notes) {
    return publish(folder, [&](const fs::path& draft, const fs::path& taken) {
        Run run = fill_run(judged, draft, taken, capture_folder);
        if (notes.finding.id.empty()) return run;
        FindingNotes masked = notes;
        for (Texts* texts : {&masked.finding.triggers, &masked.trigger_lines}) {
            for (std::string& text : *texts)
                text = prepared_.at(&judged.scenario).secrets.hidden(text);
        }
        run.make_finding(masked.finding, masked.trigger_lines);
        return run;
    });
}

Run OutFolder::import_run(Run run, const fs::path& part) {
    const std::string name = folder_name(run.report);
    return publish(reserve({.name = name}, ""), [&](const fs::path& draft, const fs::path& folder) {
        if (usable_report(part / name)) copy_entries(part / name, draft);
        run.move_to(folder);
        return run;
    });
}

Run OutFolder::fill_run(const story::JudgedRun& judged, const fs::path& draft,
                        const fs::path& folder, const fs::path& capture_folder) {
    const model::Scenario& scenario = judged.scenario;
    if (!prepared_.contains(&scenario)) {
        ReplayInputs inputs(scenario, judged.run.program().executable, path_);
        Secrets secrets(scenario, environment_);
        prepared_.emplace(&scenario, Prepared{std::move(inputs), std::move(secrets)});
    }
    const auto& [inputs, secrets] = prepared_.at(&scenario);

    Run run = report_of(MaskedRun(judged, secrets).judged(), folder);
    const std::string program = fs::path(judged.run.program().executable).filename();
    run.inputs = {{secrets.hidden(program), judged.run.program().executable_hash},
                  inputs.put_into(draft)};
    run.sources = source_excerpts(run, secrets, draft);

    scenario::Rewrite rewrite;
    rewrite.links = inputs.link_entries();
    for (std::string& entry : *rewrite.links) entry = secrets.hidden(entry);
    if (!scenario.workdir.empty())
        rewrite.workdir = secrets.hidden(scenario::escape_variables(scenario.workdir));
    sys::replace_file(
        draft / "replay.yaml",
        "# This brings back the run's faults. It does not replay the scheduling of threads.\n" +
            secrets.to_yaml(
                with_fixed_hits(judged, secrets),
                [&, &inputs = inputs](const auto& it) { return inputs.replay_yaml(it, rewrite); }));
    write_outputs(run, judged.run, secrets, capture_folder, draft);
    carry_state(run, secrets, capture_folder, draft);
    return run;
}

std::string OutFolder::note_removed_runs(Summary& summary) const {
    std::vector<fs::path> removed = published_;
    std::erase_if(removed, [](const fs::path& folder) {
        std::error_code error;
        return fs::exists(folder / "report.json", error);
    });
    if (removed.empty()) return "";
    std::string text = fmt::format(
        "{} removed from {} while faultrun was running: {}{}",
        sys::counted(removed.size(), "report") + (removed.size() == 1 ? " was" : " were"),
        path_.native(), removed.front().filename().native(),
        removed.size() == 1 ? "" : " and more");
    if (!summary.missing) summary.missing.emplace();
    summary.missing->push_back({text});
    return text;
}

void OutFolder::write_summary(const Summary& summary) try {
    fs::create_directories(path_);
    lock_.alone([&] {
        const char* name = summary_files[0].name;
        const auto sum = lock_.is_taken(name) ? added_to_stored(path_, summary) : std::nullopt;
        // All three are written before any is replaced, so that they agree.
        const sys::TempFolder drafts(path_, OutDirLock::draft_prefix);
        for (const SummaryFile& file : summary_files) {
            sys::replace_file(drafts.path() / file.name, file.make(sum ? *sum : summary, path_));
        }
        lock_.take(name);
        // The program may have written a file of its own there meanwhile.
        for (const SummaryFile& file : summary_files) {
            if (may_replace(path_ / file.name, file.mark))
                fs::rename(drafts.path() / file.name, path_ / file.name);
        }
        refuse_others_files(path_);
    });
} catch (const std::system_error& failure) {
    throw std::system_error(failure.code(), "cannot write the summary in " + path_.native());
}

}  // namespace faultrun::report
