// Any --inject argument is a located mistake, or a fault that its text and its replay both keep.

#include "fuzz/property.hpp"
#include "scenario/write.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace faultrun;
    model::Scenario run;
    run.name = "fuzz";
    run.run = model::Argv{"true"};
    run.timeout = forever;
    try {
        run.faults.push_back(scenario::parse_inject({reinterpret_cast<const char*>(data), size}));
    } catch (const scenario::Mistake& mistake) {
        fuzz::check_message(mistake, "--inject");
        return 0;
    }
    const model::Fault& fault = run.faults.front();
    fuzz::require(sys::printable(fault.text) == fault.text, "a fault's text is one line",
                  fault.text);
    fuzz::check_text(fault);
    const std::string yaml = scenario::to_yaml(run, {});
    fuzz::require(fuzz::same_fault(fuzz::load_written(yaml, "replay.yaml").faults.at(0), fault),
                  "a replay has the same fault", yaml);
    return 0;
}
