#include "judge/output_baseline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "model/name_shapes.hpp"
#include "sys/glob.hpp"
#include "sys/text.hpp"

namespace faultrun::judge {

namespace {

// What a second home for the data may lack: a file's header, say.
constexpr std::uint64_t slack_bytes = 128;

bool is_under(const std::string& glob, const Output& output) {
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
        sum.cksum = sum.hash.empty() ? output.cksum : std::nullopt;
        sum.hash += output.hash;
    }
    return sum;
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

}  // namespace

OutputBaseline::OutputBaseline(const std::vector<Outputs>& baseline, std::string ignored)
    : ignored_(std::move(ignored)) {
    std::vector<std::set<std::string>> names(baseline.size());
    for (std::size_t i = 0; i < baseline.size(); ++i) {
        for (const Output& output : baseline[i]) names[i].insert(output.path);
    }
    std::set<std::string> globs;
    for (const Output& output : baseline.front()) {
        const bool is_cache = output.path.find("__pycache__/") != std::string::npos;
        if (is_cache || (!ignored_.empty() && output.path == ignored_)) continue;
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
        if (same) measure.cksum = first.cksum;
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

std::optional<std::string> OutputBaseline::check_for_loss(const Outputs& outputs,
                                                          Circumstances how) const {
    std::uint64_t elsewhere = 0;
    for (const Output& output : outputs) {
        const auto knows = [&](const Measure& it) { return is_under(it.glob, output); };
        if (!output.path.empty() && output.path != ignored_ &&
            std::ranges::none_of(measures_, knows))
            elsewhere += output.bytes;
    }
    for (const Measure& measure : measures_) {
        const std::uint64_t bytes = measure.glob.empty() ? 0 : total(measure.glob, outputs).bytes;
        elsewhere += bytes - std::min(bytes, measure.bytes);
    }
    for (const Measure& measure : measures_) {
        if (measure.glob.empty() && how.stdout_gone) continue;
        const Output now = total(measure.glob, outputs);
        const bool lacks_lines = now.lines < measure.least_lines;
        if (!lacks_lines && now.bytes >= measure.least_bytes) continue;
        // The program may have put it in another file. But a temporary file that never got its
        // name, with not a word said, is lost.
        const bool moved =
            !measure.glob.empty() && elsewhere > 0 &&
            now.bytes + elsewhere + std::min(elsewhere, slack_bytes) >= measure.bytes &&
            (how.warned || !now.hash.empty());
        if (moved) continue;
        if (now.hash.empty() && measure.cksum) {
            return fmt::format(
                R"sh(test "$(cat {} | cksum)" = '{} {}' || ! echo {} was not updated)sh",
                shell_glob(measure.glob), *measure.cksum, measure.bytes,
                sys::shell_quote(measure.glob));
        }
        return check_text(measure.glob, lacks_lines,
                          lacks_lines ? measure.least_lines : measure.least_bytes);
    }
    return std::nullopt;
}

}  // namespace faultrun::judge
