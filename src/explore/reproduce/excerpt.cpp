// The parts of a long log that are worth reading closely.

#include <re2/re2.h>

#include <algorithm>
#include <set>
#include <vector>

#include "explore/reproduce/log.hpp"

namespace faultrun::explore {

namespace {

constexpr std::size_t block_bytes = 4096;
constexpr std::size_t blocks_kept = 256;
constexpr std::size_t longest_match = 100;
// A traceback's frames come before its error, and those of a Java or Node trace after it.
constexpr std::size_t blocks_around = 2;

std::vector<std::size_t> blocks_matching(std::string_view log, const std::string& pattern) {
    re2::RE2::Options options(re2::RE2::Latin1);
    // Without room for its automaton, RE2 falls back on a search that is many times slower.
    options.set_max_mem(32 << 20);
    const re2::RE2 regex(pattern, options);
    std::vector<std::size_t> found;
    for (std::size_t at = 0; at < log.size(); at += block_bytes) {
        const std::string_view block = log.substr(at, block_bytes + longest_match);
        if (re2::RE2::PartialMatch({block.data(), block.size()}, regex))
            found.push_back(at / block_bytes);
    }
    return found;
}

}  // namespace

std::string excerpt(std::string_view log, std::span<const std::string> patterns) {
    if (log.size() <= blocks_kept * block_bytes) return std::string(log);
    const std::size_t last = (log.size() - 1) / block_bytes;
    std::set<std::size_t> kept;
    const auto keep = [&](std::size_t block) {
        for (std::size_t near = block - std::min(block, blocks_around);
             near <= std::min(block + blocks_around, last); ++near)
            kept.insert(near);
    };
    keep(last);
    for (const std::string& pattern : patterns) {
        if (kept.size() >= blocks_kept) break;
        const auto found = blocks_matching(log, pattern);
        for (std::size_t i = 0; 2 * i < found.size() && kept.size() < blocks_kept; ++i) {
            keep(found[i]);
            keep(found[found.size() - 1 - i]);
        }
    }
    std::string text;
    for (const std::size_t block : kept) {
        text += log.substr(block * block_bytes, block_bytes);
        if (!kept.contains(block + 1)) text += '\n';
    }
    return text;
}

}  // namespace faultrun::explore
