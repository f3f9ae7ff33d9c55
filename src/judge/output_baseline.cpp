#include "judge/output_baseline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "model/name_shapes.hpp"
#include "sys/glob.hpp"
#include "sys/lookup.hpp"
#include "sys/text.hpp"

namespace faultrun::judge {

namespace {

// What a second home for the data may lack: a file's header, say.
constexpr std::uint64_t slack_bytes = 128;

bool is_under(const std::string& glob, const Output& output) {
    if (output.removed) return false;
    if (glob.empty() || output.path.empty()) return glob == output.path;
    return sys::glob_matches(glob, output.path);
}

// The files under a glob, as if they were one.
Output total(const std::string& glob, const Outputs& outputs) {
    Output sum;
    for (const Output& output : outputs) {
        if (!is_under(glob, output)) continue;
        sum.bytes += output.bytes;
        sum.lines += output.lines;
        sum.is_text = sum.is_text && output.is_text;
        sum.hash += output.hash;
    }
    return sum;
}

// Null unless there is exactly one.
const Output* only_file(const std::string& glob, const Outputs& outputs) {
    const auto matches = [&](const Output& it) { return is_under(glob, it); };
    return std::ranges::count_if(outputs, matches) == 1 ? &*std::ranges::find_if(outputs, matches)
                                                        : nullptr;
}

bool is_removed_in(const Outputs& outputs, const std::string& path) {
    return std::ranges::any_of(outputs,
                               [&](const Output& it) { return it.removed && it.path == path; });
}

// Lines may be added, and may come in another order.
bool has_other_contents(const Output& steady, const Output& now) {
    if (now.hash == steady.hash) return false;
    if (!steady.is_text || !now.is_text) return true;
    return !now.line_hashes.empty() && !std::ranges::includes(now.line_hashes, steady.line_hashes);
}

// The file's own name if every run uses it, and else the pattern that their names share.
std::string glob_for(const std::string& path, const std::vector<std::set<std::string>>& names) {
    const std::string exact = sys::glob_escape(path);
    const bool steady =
        stable_glob(path, {}, "") == exact &&
        std::ranges::all_of(names, [&](const auto& of_run) { return of_run.contains(path); });
    return steady ? exact : without_numbers(exact);
}

std::string shell_glob(const std::string& glob) {
    std::string text = glob.starts_with('-') ? "./" : "";
    std::string literal;
    const auto flush = [&] {
        if (!literal.empty()) text += sys::shell_quote(std::exchange(literal, ""));
    };
    for (std::size_t i = 0; i < glob.size(); ++i) {
        if (glob[i] == '*') {
            flush();
            text += '*';
        } else {
            literal += glob[glob[i] == '\\' ? ++i : i];
        }
    }
    flush();
    return text;
}

std::string check_text(const std::string& glob, bool in_lines, std::uint64_t least) {
    const std::string source = glob.empty() ? "" : "cat " + shell_glob(glob) + " | ";
    return fmt::format(R"(n=$({}wc -{}); echo {} "has $n {}, and needs {}"; test "$n" -ge {})",
                       source, in_lines ? 'l' : 'c',
                       sys::shell_quote(glob.empty() ? "stdout" : glob),
                       in_lines ? "lines" : "bytes", least, least);
}

std::string cksum_check_text(const std::string& glob, const Output& steady,
                             std::string_view fault) {
    return fmt::format(R"sh(test "$({}cksum)" = '{} {}' || ! echo {} {})sh",
                       glob.empty() ? "" : "cat " + shell_glob(glob) + " | ", steady.cksum,
                       steady.bytes, sys::shell_quote(glob.empty() ? "stdout" : glob), fault);
}

}  // namespace

bool is_cache(std::string_view path) {
    const auto folders = sys::split(path.substr(0, path.rfind('/') + 1), '/');
    return std::ranges::any_of(folders, [](std::string_view folder) {
        return folder == "__pycache__" || folder == ".hypothesis" ||
               sys::lower(folder).ends_with("cache");
    });
}

OutputBaseline::OutputBaseline(const std::vector<Outputs>& baseline, std::string ignored)
    : ignored_(std::move(ignored)) {
    std::vector<std::set<std::string>> names(baseline.size());
    for (std::size_t i = 0; i < baseline.size(); ++i) {
        for (const Output& output : baseline[i]) names[i].insert(output.path);
    }
    std::set<std::string> globs;
    for (const Output& output : baseline.front()) {
        const auto removes_it = [&](const Outputs& it) { return is_removed_in(it, output.path); };
        if (output.removed && std::ranges::all_of(baseline, removes_it)) removed_.push_back(output);
        if (output.removed || is_cache(output.path) ||
            (!ignored_.empty() && output.path == ignored_))
            continue;
        globs.insert(glob_for(output.path, names));
    }
    for (const std::string& glob : globs) {
        const Output first = total(glob, baseline.front());
        Measure measure{glob, first.bytes};
        std::uint64_t most = first.bytes;
        bool same = true;
        bool same_lines = first.is_text && first.lines > 0;
        for (const Outputs& outputs : baseline) {
            const Output other = total(glob, outputs);
            measure.bytes = std::min(measure.bytes, other.bytes);
            most = std::max(most, other.bytes);
            same = same && other.hash == first.hash;
            same_lines = same_lines && other.lines == first.lines;
        }
        if (measure.bytes == 0) continue;
        if (const Output* only = only_file(glob, baseline.front()); same && only != nullptr)
            measure.steady = *only;
        if (same_lines) measure.least_lines = first.lines;
        // Text that varies holds numbers, whose lengths may agree by chance.
        const bool same_size = same || (!first.is_text && most == measure.bytes);
        measure.least_bytes = same_size                                  ? measure.bytes
                              : most < measure.bytes + measure.bytes / 4 ? (measure.bytes + 1) / 2
                                                                         : 1;
        measures_.push_back(measure);
    }
    // A file says more than stdout, which may only tell of it.
    std::stable_partition(measures_.begin(), measures_.end(),
                          [](const Measure& it) { return !it.glob.empty(); });
}

// The data that a run has in other places than usual: in new files, and in files that grew.
std::uint64_t OutputBaseline::bytes_elsewhere(const Outputs& outputs) const {
    std::uint64_t elsewhere = 0;
    for (const Output& output : outputs) {
        const auto knows = [&](const Measure& it) { return is_under(it.glob, output); };
        if (!output.path.empty() && output.path != ignored_ && !output.removed &&
            !is_cache(output.path) && std::ranges::none_of(measures_, knows))
            elsewhere += output.bytes;
    }
    for (const Measure& measure : measures_) {
        const std::uint64_t bytes = measure.glob.empty() ? 0 : total(measure.glob, outputs).bytes;
        elsewhere += bytes - std::min(bytes, measure.bytes);
    }
    return elsewhere;
}

std::optional<std::string> OutputBaseline::check_for_loss(const Outputs& outputs,
                                                          Circumstances how) const {
    // A program removes its sources only once their contents are safe.
    std::uint64_t kept = 0;
    for (const Output& source : removed_)
        kept += is_removed_in(outputs, source.path) ? 0 : source.bytes;
    const std::uint64_t elsewhere = bytes_elsewhere(outputs) + kept;
    std::optional<std::string> changed;
    for (const Measure& measure : measures_) {
        if (measure.glob.empty() && how.stdout_gone) continue;
        const Output now = total(measure.glob, outputs);
        const bool lacks_lines = now.lines < measure.least_lines;
        if (!lacks_lines && now.bytes >= measure.least_bytes) {
            const Output* only = measure.steady ? only_file(measure.glob, outputs) : nullptr;
            if (!changed && kept == 0 && only != nullptr &&
                has_other_contents(*measure.steady, *only))
                changed = cksum_check_text(measure.glob, *measure.steady, "has other contents");
            continue;
        }
        // The program may have put it in another file. But a temporary file that never got its
        // name, with not a word said, is lost.
        const bool moved =
            !measure.glob.empty() && elsewhere > 0 &&
            now.bytes + elsewhere + std::min(elsewhere, slack_bytes) >= measure.bytes &&
            (how.warned || !now.hash.empty() || kept > 0);
        if (moved) continue;
        if (now.hash.empty() && measure.steady && measure.steady->existed)
            return cksum_check_text(measure.glob, *measure.steady, "was not updated");
        return check_text(measure.glob, lacks_lines,
                          lacks_lines ? measure.least_lines : measure.least_bytes);
    }
    return changed;
}

}  // namespace faultrun::judge
