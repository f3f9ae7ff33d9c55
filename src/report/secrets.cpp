#include "report/secrets.hpp"

#include <algorithm>

#include "scenario/write.hpp"
#include "sys/text.hpp"

namespace faultrun::report {

namespace {

// Shorter values, such as a count or "true", would be found where they are not meant.
constexpr std::size_t shortest_secret = 6;

constexpr std::size_t shortest_token = 10;

bool mentions(const std::string& text, const std::string& name) {
    for (const std::string& reference : {'$' + name, "${" + name}) {
        for (auto at = text.find(reference); at != std::string::npos;
             at = text.find(reference, at + 1)) {
            const char next = text[at + reference.size()];
            if (std::isalnum(static_cast<unsigned char>(next)) == 0 && next != '_') return true;
        }
    }
    return false;
}

}  // namespace

Secrets::Secrets(const scenario::Scenario& scenario, const scenario::Variables& environment) {
    const std::string text = scenario::to_yaml(scenario, {});
    for (const auto& [name, value] : environment) {
        // For --inject the caller's shell has filled them in. Paths say where, and are no secrets.
        const bool filled_in = scenario.callers_streams && value.size() >= shortest_token &&
                               !value.starts_with('/') && text.find(value) != std::string::npos;
        if (filled_in || (value.size() >= shortest_secret && mentions(text, name))) {
            values_.emplace_back(name, value);
        }
    }
    std::ranges::sort(values_, std::greater{}, [](const auto& it) { return it.second.size(); });
}

std::string Secrets::hidden(std::string text) const {
    for (const auto& [name, value] : values_) text = sys::replaced(text, value, "${" + name + '}');
    return text;
}

std::string Secrets::to_yaml(
    scenario::Scenario scenario,
    const std::function<std::string(const scenario::Scenario&)>& write) const {
    if (!scenario.callers_streams) return write(scenario);
    for (std::string& word : std::get<scenario::Argv>(scenario.run)) word = hidden(word);
    std::string text = write(scenario);
    for (const auto& [name, value] : values_)
        text = sys::replaced(text, "$${" + name + '}', "${" + name + '}');
    return text;
}

void Secrets::hide(Json& run) const {
    if (values_.empty()) return;
    constexpr std::array own{"name",    "report",   "replay_command", "verdict",
                             "outcome", "findings", "signature",      "kind",
                             "syscall", "label",    "inject",         "inputs"};
    if (run.is_string()) run = hidden(run.get<std::string>());
    if (!run.is_structured() || (run.contains("label") && run["label"] == "replay")) return;
    for (const auto& item : run.items()) {
        if (std::ranges::find(own, item.key()) == own.end()) hide(item.value());
    }
}

}  // namespace faultrun::report
