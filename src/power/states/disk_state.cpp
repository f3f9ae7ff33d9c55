#include "power/states/disk_state.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <array>

#include "sys/text.hpp"

namespace faultrun::power {

namespace {

constexpr std::array<std::string_view, 9> change_names{
    "create", "link", "remove", "rename", "attributes", "resize", "write", "sync", "failure"};

std::pair<std::string_view, unsigned> series_of(const Record& record, Index change) {
    const Change& it = record[change];
    return {change_names.at(static_cast<std::size_t>(it.kind)),
            it.node != none ? record.node(it.node).label : 0U};
}

// "write-1a2b-3"
std::string anchor_of(const Record& record, Index change) {
    if (change == record.size()) return "end";
    const auto series = series_of(record, change);
    Index count = 0;
    for (Index earlier = 0; earlier <= change; ++earlier)
        count += series_of(record, earlier) == series ? 1 : 0;
    return fmt::format("{}-{:04x}-{}", series.first, series.second, count);
}

Index anchored(const Record& record, const std::string& anchor) {
    if (anchor == "end") return record.size();
    std::string kind;
    unsigned label = 0;
    Index count = 0;
    if (!re2::RE2::FullMatch(anchor, R"((\w+)-(\w+)-(\d+))", &kind, re2::RE2::Hex(&label), &count))
        return none;
    for (Index change = 0; change < record.size(); ++change) {
        const auto series = series_of(record, change);
        if (series.first == kind && series.second == label && --count == 0) return change;
    }
    return none;
}

}  // namespace

std::string pin_of(const Record& record, const DiskState& state) {
    std::string pin = anchor_of(record, state.moment);
    if (state.metadata_until == 0) {
        pin += "/no-names";
    } else if (state.metadata_until != none) {
        pin += "/until." + anchor_of(record, state.metadata_until);
    }
    if (state.omitted != none) pin += "/without." + anchor_of(record, state.omitted);
    if (state.loses_all_data) pin += "/no-data";
    for (const DataLoss& loss : state.losses) {
        pin += fmt::format("/{}.{}.{}-{}", loss.keeps_size ? "zeroed" : "lost",
                           anchor_of(record, loss.write), loss.from,
                           loss.to == file_end ? "" : std::to_string(loss.to));
    }
    return pin;
}

std::optional<DiskState> pinned_state(const Record& record, const std::string& pin) {
    DiskState state{.moment = none};
    for (const std::string_view piece : sys::split(pin, '/')) {
        const std::string part(piece);
        std::string word;
        std::string anchor;
        std::string to;
        DataLoss loss;
        Index found = 0;
        if (state.moment == none) {
            found = state.moment = anchored(record, part);
        } else if (part == "no-names") {
            state.metadata_until = 0;
        } else if (part == "no-data") {
            state.loses_all_data = true;
        } else if (re2::RE2::FullMatch(part, R"((until|without)\.(.*))", &word, &anchor)) {
            found = (word == "until" ? state.metadata_until : state.omitted) =
                anchored(record, anchor);
        } else if (re2::RE2::FullMatch(part, R"((lost|zeroed)\.(write.*)\.(\d+)-(\d{0,18}))", &word,
                                       &anchor, &loss.from, &to)) {
            found = loss.write = anchored(record, anchor);
            loss.to = to.empty() ? file_end : std::stoull(to);
            loss.keeps_size = word == "zeroed";
            if (loss.from % sector_size != 0 || (!to.empty() && loss.to % sector_size != 0))
                found = none;
            state.losses.push_back(loss);
        } else {
            found = none;
        }
        if (found == none) return std::nullopt;
    }
    return state.moment != none ? std::optional(state) : std::nullopt;
}

}  // namespace faultrun::power
