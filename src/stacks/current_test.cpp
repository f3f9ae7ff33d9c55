#include "stacks/current_test.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "sys/fd.hpp"
#include "sys/text.hpp"

namespace faultrun::stacks {

namespace {

constexpr std::string_view test_prefix = "PYTEST_CURRENT_TEST=";
constexpr std::size_t most_variables = 4096;
constexpr std::size_t longest_test_name = 1024;

// /proc shows only the environment that a program started with.
std::string from_environ(Address list, Memory& memory) {
    for (std::size_t i = 0; i < most_variables; ++i) {
        const Address entry = memory.get(list + i * sizeof(Address)).value_or(0);
        if (entry == 0) break;
        if (memory.bytes(entry, test_prefix.size()) != test_prefix) continue;
        std::string value;
        for (Address at = entry + test_prefix.size(); value.size() < longest_test_name; ++at) {
            const char c = memory.get<char>(at).value_or('\0');
            if (c == '\0') break;
            value += c;
        }
        return value;
    }
    return "";
}

std::string from_start(pid_t tid) {
    const std::string all = sys::read_file(fmt::format("/proc/{}/environ", tid)).value_or("");
    for (const std::string_view entry : sys::split(all, '\0')) {
        if (entry.starts_with(test_prefix))
            return std::string(entry.substr(test_prefix.size(), longest_test_name));
    }
    return "";
}

std::string from_python(pid_t tid, const NativeWalk& walk, Memory& memory) {
    // If the executable has a copy of `environ`, that of the C library stays null.
    for (const NativeCall& call : walk.calls) {
        const Loaded& loaded = call.in;
        const auto symbol = loaded.module ? loaded.module->environment_list() : std::nullopt;
        const Address list = symbol ? memory.get(*symbol + loaded.bias).value_or(0) : 0;
        if (list != 0) return from_environ(list, memory);
    }
    return from_start(tid);
}

}  // namespace

std::string current_test(pid_t tid, const Stack& interpreted, const NativeWalk& walk,
                         Memory& memory) {
    const bool is_python = std::ranges::any_of(interpreted.frames, &Frame::is_python);
    const std::string value = is_python ? from_python(tid, walk, memory) : from_start(tid);
    // A test that started faultrun is none of the program's.
    const char* outer = std::getenv("PYTEST_CURRENT_TEST");
    if (outer != nullptr && value == std::string_view(outer).substr(0, longest_test_name))
        return "";
    // It ends in the phase, such as " (setup)".
    return value.substr(0, value.rfind(" ("));
}

}  // namespace faultrun::stacks
