// Any log is like itself, and what it explains comes with a scenario that loads.

#include "explore/reproduce/log.hpp"

#include "explore/reproduce/errno_causes.hpp"
#include "fuzz/property.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace faultrun;
    const std::string_view log(reinterpret_cast<const char*>(data), size);
    const explore::Clues clues = explore::read_log(log);
    if (!clues.errors.empty()) {
        const double likeness = explore::likeness(clues, clues);
        fuzz::require(likeness >= 0.5 && likeness <= 1, "a log is like itself", log);
    }
    const explore::Explanation explanation = explore::explain(clues);
    fuzz::require(clues.errors.empty() || !explanation.text.empty(), "an error is explained", log);
    if (explanation.text.empty()) return 0;
    for (const std::string& text : {explanation.text, explanation.scenario})
        fuzz::require(sys::printable_lines(text) == text, "output is safe for a terminal", text);
    fuzz::require(fuzz::load_written(explanation.scenario, "s.yaml").faults.size() == 1,
                  "the scenario has its fault", explanation.scenario);
    return 0;
}
