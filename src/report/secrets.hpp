// Keeps the inherited environment, where CI has its secrets, out of reports.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "model/scenario.hpp"
#include "sys/ends.hpp"

namespace faultrun::report {

/// Reports hold no command and no environment. But a value from the environment can come back
/// in a path, an error or a line of stderr, so it is put back to ${NAME}.
class Secrets {
public:
    Secrets(const model::Scenario& scenario, const model::Variables& environment);

    /// For text that is all the user's: a path, a message, a name.
    std::string hidden(std::string_view text) const;
    /// For a sentence of faultrun's that quotes such text. A value that is one of faultrun's own
    /// terms, such as "mount-lost", stays.
    std::string hidden_in_sentence(std::string_view text) const;
    /// The scenario as YAML. In a command line that the caller's shell filled in, the references
    /// come back.
    std::string to_yaml(model::Scenario scenario,
                        const std::function<std::string(const model::Scenario&)>& write) const;
    /// In captured output, which otherwise stays as it was: only the credentials.
    void hide(sys::Ends& output) const;
    bool has_credential(std::string_view bytes) const;

private:
    struct Value {
        std::string name;
        std::string text;
        bool credential;  ///< To go by its name.
        bool is_term;     ///< faultrun says it too.
        std::string reference() const { return "${" + name + '}'; }
    };
    std::string hidden(std::string_view text, std::size_t first, bool terms_too) const;

    std::vector<Value> values_;
};

}  // namespace faultrun::report
