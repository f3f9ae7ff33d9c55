// Any bytes are a located mistake, or runs that can be written out and read back the same.

#include <tuple>

#include "fuzz/property.hpp"
#include "scenario/read/limits.hpp"
#include "scenario/write.hpp"

namespace {

using namespace faultrun;
using fuzz::require;
using model::Scenario;

// In a folder that is not there, so that results depend on no machine's files.
constexpr const char* file = "/nonexistent/fuzz.yaml";

auto settings(const Scenario& it) {
    return std::tie(it.name, it.description, it.run, it.files, it.workdir, it.build, it.setup,
                    it.teardown, it.matrix, it.env, it.stdin_file, it.stdout_file, it.stderr_file,
                    it.timeout, it.seed, it.success, it.baseline, it.expect);
}

void check_run(const Scenario& run) {
    const std::string yaml = scenario::to_yaml(run, {});
    // Aliases are written out, which can take it past the limit.
    if (yaml.size() > scenario::limits::file_bytes) return;
    const Scenario again = fuzz::load_written(yaml, file);
    require(settings(again) == settings(run), "settings survive writing", yaml);
    require(std::ranges::equal(again.faults, run.faults, fuzz::same_fault),
            "faults survive writing", yaml);
    for (const model::Fault& fault : run.faults) {
        // References to the environment stay as written, and are plain text to --inject.
        if (fault.text.find("${") == std::string::npos) fuzz::check_text(fault);
    }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const std::string_view text(reinterpret_cast<const char*>(data), size);
    // A glob could search the whole machine.
    if (sys::lower(text).find("files") != std::string::npos && text.find("**") != std::string::npos)
        return 0;
    try {
        const auto runs = scenario::load_text(text, file, {});
        require(!runs.empty(), "a scenario has a run", text);
        check_run(runs.front());
        if (runs.size() > 1) check_run(runs.back());
    } catch (const scenario::Mistake& mistake) {
        fuzz::check_message(mistake, file);
    }
    return 0;
}
