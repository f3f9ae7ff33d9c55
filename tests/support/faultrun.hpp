// Runs the real faultrun program in a folder of the test's own.
#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>

#include "sys/files.hpp"

namespace faultrun::test {

using Json = nlohmann::json;

struct Ran {
    int status = -1;  ///< 128 plus the signal, for one that was killed.
    std::string out;
    std::string err;

    /// After --json: the summary, and its first run.
    Json summary() const { return Json::parse(out); }
    Json run() const { return summary().at("runs").at(0); }
};

class Workspace {
public:
    const std::filesystem::path& path() const { return folder_.path(); }
    /// Makes the folders on the way too.
    void write(const std::string& name, const std::string& text) const;
    /// Empty if there is no such file.
    std::string read(const std::string& name) const;

    /// Runs a shell command here. faultrun and the programs of tests/programs are on its PATH, and
    /// SOURCE_DIR is the top of the source tree.
    Ran shell(const std::string& command) const;
    /// Saves the text as s.yaml, and runs `faultrun s.yaml --json` with the options.
    Ran scenario(const std::string& yaml, const std::string& options = "") const;

private:
    sys::TempFolder folder_;
};

}  // namespace faultrun::test
