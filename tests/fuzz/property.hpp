// What the fuzz targets share.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

#include "scenario/load.hpp"
#include "sys/text.hpp"

/// libFuzzer's entry point. Each target defines it.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

namespace faultrun::fuzz {

inline void require(bool holds, const char* property, std::string_view evidence) {
    if (holds) return;
    std::fprintf(stderr, "broken: %s\n%s\n", property, sys::printable_lines(evidence).c_str());
    std::abort();
}

inline void check_message(const scenario::Mistake& mistake, std::string_view source_name) {
    const std::string_view text = mistake.what();
    require(text.starts_with(source_name), "a mistake names its source", text);
    require(sys::printable_lines(text) == text, "a mistake is safe for a terminal", text);
}

inline bool same_fault(const model::Fault& a, const model::Fault& b) {
    return a.effect == b.effect && a.selector == b.selector && a.timing == b.timing;
}

/// The one run of a text that faultrun wrote.
inline model::Scenario load_written(const std::string& yaml, const std::string& file) {
    try {
        auto scenarios = scenario::load_text(yaml, file, {});
        require(scenarios.size() == 1, "what is written is one run", yaml);
        return std::move(scenarios.front());
    } catch (const scenario::Mistake& mistake) {
        require(false, "what is written loads", yaml + mistake.what());
        throw;
    }
}

/// A fault's text, which reports show, is that fault as `--inject` takes it.
inline void check_text(const model::Fault& fault) {
    try {
        require(same_fault(scenario::parse_inject(fault.text), fault),
                "a fault's text means that fault", fault.text);
    } catch (const scenario::Mistake& mistake) {
        require(false, "a fault's text parses", mistake.what());
    }
}

}  // namespace faultrun::fuzz
