// Tells the frames of the user's code from those of the libraries and runtimes beneath it.

#include <algorithm>
#include <array>

#include "model/frame.hpp"
#include "sys/lookup.hpp"

namespace faultrun::inline model {

namespace {

bool is_interpreter_module(std::string_view module) {
    constexpr std::array<std::string_view, 19> names{
        "node",    "nodejs", "libnode", "libuv", "java",    "libjvm", "libjli",
        "libjava", "libnio", "libnet",  "perl",  "libperl", "ruby",   "libruby-",
        "php",     "lua",    "bash",    "dash",  "busybox"};
    const std::string_view stem = module.substr(0, module.find_first_of("0123456789."));
    return sys::contains(names, stem);
}

}  // namespace

bool is_library_file(std::string_view path) {
    constexpr std::array folders{"-packages/",        "node_modules/", "/usr/include/",
                                 "/.cargo/registry/", "/.cargo/git/",  "/rustc/",
                                 "/pkg/mod/",         "/usr/lib/go",   "/usr/local/go/"};
    return std::ranges::any_of(folders, [&](auto it) { return sys::contains(path, it); });
}

bool is_installed_command(std::string_view path) {
    return sys::contains(path, "/bin/") && !path.ends_with(".py");
}

bool is_library(const Frame& frame) {
    if (frame.runtime || frame.library || is_interpreter_module(frame.module)) return true;
    if (frame.language == Language::java) return false;
    if (frame.file.empty()) return frame.module.empty() || sys::contains(frame.module, ".so");
    if (frame.function == "<module>" && is_installed_command(frame.file)) return true;
    return is_library_file(frame.file);
}

std::span<const Frame> frames_since_fork(const Stack& stack) {
    const auto fork = std::ranges::find_if(stack.frames, [](const Frame& frame) {
        return frame.function == "_bootstrap" && frame.file.ends_with("multiprocessing/process.py");
    });
    return {stack.frames.begin(), fork};
}

std::vector<const Frame*> own_frames(const Stack& stack) {
    std::vector<const Frame*> own;
    for (const Frame& frame : frames_since_fork(stack)) {
        if (!is_library(frame)) own.push_back(&frame);
    }
    return own;
}

const Frame* own_frame(const Stack& stack) {
    const std::vector<const Frame*> own = own_frames(stack);
    return own.empty() ? nullptr : own.front();
}

}  // namespace faultrun::inline model
