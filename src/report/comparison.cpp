#include "report/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/frame.hpp"
#include "report/formats/digest.hpp"
#include "sys/hash.hpp"
#include "sys/text.hpp"

namespace faultrun::report {

namespace {

std::string landing(const Json& injection) {
    model::Stack stack;
    for (const Json& frame : injection.at("stack")) {
        stack.frames.push_back({field(frame, "function"), field(frame, "file"),
                                frame.value("line", 0), field(frame, "module"),
                                frame.value("offset", std::uint64_t{0}),
                                frame.value("python", false), frame.value("runtime", false)});
    }
    const model::Frame* frame = model::leading_frame(stack);
    return fmt::format("{} on {} of {}{}", field(injection, "result"), field(injection, "syscall"),
                       field(injection, "place"),
                       frame != nullptr ? " at " + model::describe(*frame) : "");
}

std::string ending(const Json& run) {
    std::string text = field(run, "outcome");
    if (const Json& exit = run.at("exit"); exit.is_object()) {
        text +=
            exit.contains("code") ? ", exit " + exit["code"].dump() : ", " + field(exit, "signal");
    }
    if (const Json& exceptions = run.at("exceptions"); !exceptions.empty()) {
        text += fmt::format(", {} {}", field(exceptions.back(), "type"),
                            field(exceptions.back(), "location"));
    }
    return text;
}

}  // namespace

std::vector<std::string> changed_inputs(const Json& recorded, const std::filesystem::path& folder) {
    std::vector<std::string> changes;
    for (const Json& file : recorded.at("inputs").at("files")) {
        const std::string path = field(file, "path");
        const std::string hash = field(file, "hash");
        std::error_code error;
        if (!std::filesystem::exists(folder / path, error)) {
            changes.push_back(path + (file.value("carried", true)
                                          ? " is missing from the report's folder"
                                          : " was not carried, and is not where it was"));
        } else if (hash.empty()) {
            continue;
        } else if (!std::filesystem::is_regular_file(folder / path, error)) {
            changes.push_back(path + " is no longer a file");
        } else if (const auto now = sys::hash_file(folder / path); now != hash) {
            changes.push_back(path + (now ? " has changed since the run was recorded"
                                          : " cannot be read by this user"));
        }
    }
    return changes;
}

std::string changed_program(const Json& recorded, const Json& replayed) {
    const Json& before = recorded.at("inputs").at("program");
    const Json& now = replayed.at("inputs").at("program");
    if (before.at("hash").is_null() || now.at("hash").is_null() || before["hash"] == now["hash"])
        return "";
    return "the program " + field(now, "name") + " has changed since the run was recorded";
}

Difference first_difference(const Json& recorded, const Json& replayed) {
    if (!replayed.at("error").is_null()) return {false, "the run could not be made"};
    const Json& before = recorded.at("injections");
    const Json& now = replayed.at("injections");
    for (std::size_t i = 0; i < before.size(); ++i) {
        // Once the first has landed, how many follow is up to the program's handling of it.
        if (i > 0 && i >= now.size()) break;
        const std::string got = i < now.size() ? landing(now[i]) : "it never came";
        if (got == landing(before[i])) continue;
        return {true, fmt::format("diverged at injection {}: recorded {}; now {}", i + 1,
                                  landing(before[i]), got)};
    }
    if (before.empty() && !now.empty())
        return {true, "diverged at injection 1: recorded none; now " + landing(now[0])};
    const std::string landed =
        before.size() == now.size()
            ? "the faults landed as recorded"
            : fmt::format("the faults began to land as recorded, on {} and not {}",
                          sys::counted(now.size(), "call"), before.size());
    if (ending(recorded) == ending(replayed)) {
        return {false, fmt::format("{}, and it ended with the same {}, but the signature differs",
                                   landed, ending(recorded))};
    }
    return {false, fmt::format("{}, and the run diverged after them: recorded {}; now {}", landed,
                               ending(recorded), ending(replayed))};
}

}  // namespace faultrun::report
