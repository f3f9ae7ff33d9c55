// What the tests of this folder share.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <vector>

#include "scenario/load.hpp"
#include "support/catch.hpp"

namespace faultrun::scenario::test {

inline Variables environment() {
    return {{"SECRET", "hunter2"}, {"PATH", "/bin"}, {"EMPTY", ""}};
}

inline std::vector<Scenario> load_all(std::string_view text, const std::string& file = "t.yaml") {
    return load_text(text, file, environment());
}

inline Scenario load(std::string_view text, const std::string& file = "t.yaml") {
    const auto all = load_all(text, file);
    REQUIRE(all.size() == 1);
    return all[0];
}

/// The message, or "no mistake".
inline std::string mistake(std::string_view text, const std::string& file = "t.yaml") {
    try {
        load_all(text, file);
        return "no mistake";
    } catch (const Mistake& error) {
        return error.what();
    }
}

inline bool same(const Fault& a, const Fault& b) {
    return a.effect == b.effect && a.selector == b.selector && a.timing == b.timing;
}

/// A temporary folder that holds empty files of the given names.
class Folder {
public:
    explicit Folder(const std::vector<std::string>& files) {
        std::string name = std::filesystem::temp_directory_path() / "faultrun [t\u00e9st] XXXXXX";
        REQUIRE(::mkdtemp(name.data()) != nullptr);
        path_ = std::filesystem::canonical(name);
        for (const std::string& file : files) {
            std::filesystem::create_directories((path_ / file).parent_path());
            std::ofstream(path_ / file).close();
        }
    }
    Folder(const Folder&) = delete;
    Folder& operator=(const Folder&) = delete;
    ~Folder() {
        std::error_code ignored;
        std::filesystem::remove_all(path_, ignored);
    }

    std::string operator/(const std::string& name) const { return path_ / name; }

private:
    std::filesystem::path path_;
};

}  // namespace faultrun::scenario::test
