#include "report/secrets.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

#include "model/observation.hpp"
#include "scenario/keys.hpp"
#include "scenario/read/variables.hpp"
#include "scenario/write.hpp"
#include "sys/names.hpp"
#include "sys/syscalls.hpp"
#include "sys/text.hpp"

namespace faultrun::report {

namespace {

// Shorter values, such as a count or "true", would be found where they are not meant.
constexpr std::size_t shortest_secret = 6;

constexpr std::size_t shortest_token = 12;

bool names_a_credential(const std::string& name) {
    const std::string lower = sys::lower(name);
    return std::ranges::any_of(
        std::array{"token", "secret", "passw", "key", "credential", "auth_"},
        [&](const char* part) { return lower.find(part) != std::string::npos; });
}

// SSH_AUTH_SOCK and KEY_FILE say where a credential is, and reports are of little use without
// paths. But one key in 64 that is written in base64 begins with a slash too.
bool is_existing_path(const std::string& value) {
    std::error_code error;
    return value.starts_with('/') && std::filesystem::exists(value, error);
}

// The words that a run's record is written in.
bool is_term(std::string_view value) {
    const auto is_in = [&](const auto& words) { return std::ranges::count(words, value) > 0; };
    return value == "KeyboardInterrupt" || is_in(model::outcome_names) ||
           is_in(model::stream_names) || is_in(model::kind_names) || is_in(model::target_names) ||
           is_in(sys::family_names()) || is_in(sys::syscall_names()) || is_in(sys::errno_names()) ||
           is_in(sys::signal_names()) ||
           std::ranges::count(model::fault_types(), value, &model::FaultType::name) > 0;
}

}  // namespace

Secrets::Secrets(const model::Scenario& scenario, const model::Variables& environment) {
    const std::string text = scenario::to_yaml(scenario, {});
    for (const auto& [name, value] : environment) {
        if (value.size() < shortest_secret) continue;
        const bool credential = names_a_credential(name) && !is_existing_path(value);
        const bool token = value.size() >= shortest_token && value.find('/') == std::string::npos;
        if (credential || token || scenario::mentions(text, name))
            values_.push_back({name, value, credential, is_term(value)});
    }
    std::ranges::sort(values_, std::greater{}, [](const Value& it) { return it.text.size(); });
}

void Secrets::hide(sys::Ends& output) const {
    for (const Value& value : values_) {
        if (!value.credential) continue;
        output.head = sys::replaced(output.head, value.text, value.reference());
        output.tail = sys::replaced(output.tail, value.text, value.reference());
        if (output.left_out == 0) continue;
        // The gap may have cut one in two.
        std::string_view start = value.text;
        while (!output.head.ends_with(start)) start.remove_suffix(1);
        std::string_view end = value.text;
        while (!output.tail.starts_with(end)) end.remove_prefix(1);
        output.head.resize(output.head.size() - start.size());
        output.tail.erase(0, end.size());
        output.left_out += start.size() + end.size();
    }
}

bool Secrets::has_credential(std::string_view bytes) const {
    return std::ranges::any_of(values_, [&](const Value& value) {
        return value.credential && bytes.find(value.text) != bytes.npos;
    });
}

// Each value is looked for between the longer ones, so that no reference is rewritten in turn.
std::string Secrets::hidden(std::string_view text, std::size_t first, bool terms_too) const {
    std::string result;
    for (std::size_t i = first; i < values_.size(); ++i) {
        const Value& value = values_[i];
        if (value.is_term && !terms_too) continue;
        for (std::size_t at = 0; (at = text.find(value.text)) != text.npos;
             text.remove_prefix(at + value.text.size()))
            result.append(hidden(text.substr(0, at), i + 1, terms_too)).append(value.reference());
    }
    return result.append(text);
}

std::string Secrets::hidden(std::string_view text) const {
    return hidden(text, 0, true);
}

std::string Secrets::hidden_in_sentence(std::string_view text) const {
    return hidden(text, 0, false);
}

std::string Secrets::to_yaml(
    model::Scenario scenario,
    const std::function<std::string(const model::Scenario&)>& write) const {
    if (scenario.source) return write(scenario);
    for (std::string& word : std::get<model::Argv>(scenario.run)) word = hidden(word);
    std::string text = write(scenario);
    for (const Value& value : values_)
        text = sys::replaced(text, '$' + value.reference(), value.reference());
    return text;
}

}  // namespace faultrun::report
