#include "report/run_stacks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "story/tasks.hpp"
#include "sys/fd.hpp"
#include "sys/hash.hpp"

namespace faultrun::report {

namespace {

namespace fs = std::filesystem;

constexpr std::size_t stacks_shown = 12;
constexpr int lines_each_side = 3;
constexpr std::size_t longest_source_line = 200;
constexpr std::uintmax_t largest_source = 2 << 20;

// The program ran, or was compiled, in another folder than the report's, so paths agree only in
// their ends.
bool is_copy_of(const InputFile& carried, const std::string& file, const Run& run) {
    if (!carried.carried || carried.hash.empty()) return false;
    if (!file.starts_with('/')) return ('/' + carried.path).ends_with('/' + file);
    if (std::error_code error; fs::is_regular_file(file, error))
        return fs::path(file).filename() == fs::path(carried.path).filename() &&
               sys::hash_file(file) == carried.hash;
    if (!run.ran_in.empty() && file.starts_with(run.ran_in + '/'))
        return file == run.ran_in + '/' + carried.path;
    return file.ends_with('/' + carried.path);
}

// Null unless it is sure which one it is.
const InputFile* carried_source(const Run& run, const model::Frame& frame) {
    const std::string file = fs::path(frame.file).lexically_normal();
    const InputFile* found = nullptr;
    for (const InputFile& it : run.inputs.files) {
        if (!is_copy_of(it, file, run)) continue;
        if (found != nullptr && found->hash != it.hash) return nullptr;
        found = &it;
    }
    return found;
}

std::optional<SourceExcerpt> read_excerpt(const fs::path& file, const model::Frame& frame,
                                          const Secrets& secrets) {
    if (std::error_code error; fs::file_size(file, error) > largest_source) return std::nullopt;
    const std::string text = sys::read_file(file).value_or("");
    // Masked as a whole, since a secret may span lines. The numbers are then of no use.
    const std::string masked = secrets.hidden(text);
    if (std::ranges::count(masked, '\n') != std::ranges::count(text, '\n')) return std::nullopt;

    SourceExcerpt excerpt{frame.file, frame.line, std::max(1, frame.line - lines_each_side)};
    std::istringstream lines(masked);
    int number = 0;
    for (std::string line; number - lines_each_side < frame.line && std::getline(lines, line);) {
        if (++number < excerpt.first_line) continue;
        if (line.ends_with('\r')) line.pop_back();
        if (line.size() > longest_source_line) line.replace(longest_source_line, line.npos, "...");
        excerpt.lines.push_back(line);
    }
    return number >= frame.line ? std::optional(excerpt) : std::nullopt;
}

}  // namespace

RunStacks stacks_of(const Run& run) {
    RunStacks found;
    const auto add = [&](const model::Stack& stack, std::string title) {
        if (stack.frames.empty()) return;
        const auto is_same = [&](const TitledStack& it) {
            return it.stack->frames == stack.frames;
        };
        if (found.shown.size() == stacks_shown || std::ranges::any_of(found.shown, is_same)) {
            ++found.left_out;
        } else {
            found.shown.push_back({std::move(title), &stack});
        }
    };
    const auto add_launch = [&](const auto& launch, const char* whose) {
        for (const auto& it : launch.injections) {
            add(it.stack,
                fmt::format("{}thread {}: {} in {}", whose, it.thread, it.result, it.syscall));
        }
        for (const auto& it : launch.tasks) {
            const model::Frame* own = own_frame(it.stack);
            if (own == nullptr) continue;
            add(it.stack, fmt::format("{}process {}: where {}", whose, it.process,
                                      story::who_waits(own->language, it.count)));
        }
        for (const auto& it : launch.blocked)
            add(it.stack, fmt::format("{}thread {}, when the run ended", whose, it.thread));
        for (const auto& it : launch.processes) {
            add(it.stack,
                fmt::format("{}process {} ({}), at its end", whose, it.process, it.program));
        }
    };
    if (run.cut) {
        for (const CutEntry::Call& it : run.cut->lost) add(it.stack, "lost: " + it.text);
        if (run.cut->kept) add(run.cut->kept->stack, "kept: " + run.cut->kept->text);
    }
    add_launch(run, "");
    if (run.recovery) add_launch(*run.recovery, "the recovery's ");
    return found;
}

std::vector<SourceExcerpt> source_excerpts(const Run& run, const Secrets& secrets,
                                           const fs::path& folder) {
    std::vector<SourceExcerpt> excerpts;
    for (const TitledStack& it : stacks_of(run).shown) {
        const model::Frame& frame = *leading_frame(*it.stack);
        if (frame.line <= 0 || frame.runtime || excerpt_at(excerpts, frame) != nullptr) continue;
        const InputFile* carried = carried_source(run, frame);
        if (carried == nullptr) continue;
        if (auto excerpt = read_excerpt(folder / carried->path, frame, secrets))
            excerpts.push_back(std::move(*excerpt));
    }
    return excerpts;
}

const SourceExcerpt* excerpt_at(const std::vector<SourceExcerpt>& excerpts,
                                const model::Frame& frame) {
    const auto found = std::ranges::find_if(excerpts, [&](const SourceExcerpt& it) {
        return it.file == frame.file && it.line == frame.line;
    });
    return found == excerpts.end() ? nullptr : &*found;
}

}  // namespace faultrun::report
