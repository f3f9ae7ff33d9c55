#include "story/call_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "sys/syscalls.hpp"
#include "sys/text.hpp"

namespace faultrun::story {

std::string call_text(const CallCount& call) {
    std::string text = fmt::format("{} x {}", call.count, call.syscall);
    if (!call.target.empty()) text += " on " + call.target;
    if (call.fd >= 0 && !call.stream) text += fmt::format(" (fd {})", call.fd);
    return fmt::format("{} by thread {} of {}", text, call.thread.text(), call.program);
}

namespace {

std::string phase_table(const std::vector<CallCount>& calls, Phase phase) {
    using Row = std::array<std::string, 9>;
    std::vector<Row> rows{
        {"count", "call", "syscall", "process", "thread", "program", "kind", "fd", "target"}};
    // The program's own files and streams come last, where a terminal leaves them in sight.
    for (const bool outside : {true, false}) {
        for (const CallCount& call : calls) {
            if (call.during != phase || call.target.starts_with('/') != outside) continue;
            rows.push_back({std::to_string(call.count), std::string(sys::family_name(call.family)),
                            call.syscall, call.thread.process,
                            call.thread.number == 1 ? "main" : "other (" + call.thread.text() + ')',
                            sys::printable(call.program),
                            std::string(call.drained ? "" : name_of(call.kind)),
                            call.stream    ? std::string(name_of(call.stream))
                            : call.fd >= 0 ? std::to_string(call.fd)
                                           : "",
                            (call.local ? "local " : "") + sys::printable(call.target)});
        }
    }
    std::array<std::size_t, 9> widths{};
    for (const Row& row : rows) {
        for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
    }
    std::string table;
    for (const Row& row : rows) {
        std::string line = fmt::format("{:>{}}", row[0], widths[0]);
        for (std::size_t i = 1; i < row.size(); ++i)
            line += fmt::format("  {:<{}}", row[i], i + 1 < row.size() ? widths[i] : 0);
        table += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
    }
    return table;
}

}  // namespace

std::string calls_table(const std::vector<CallCount>& calls) {
    std::string text = phase_table(calls, Phase::run);
    if (std::ranges::count(calls, Phase::recover, &CallCount::during) > 0)
        text += "\nWith `during: recover`:\n" + phase_table(calls, Phase::recover);
    return text;
}

}  // namespace faultrun::story
