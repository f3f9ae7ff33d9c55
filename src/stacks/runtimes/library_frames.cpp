#include "stacks/runtimes/library_frames.hpp"

#include <algorithm>
#include <initializer_list>

#include "stacks/runtimes/runtime.hpp"
#include "sys/lookup.hpp"
#include "sys/text.hpp"

namespace faultrun::stacks {
namespace {

using Texts = std::initializer_list<std::string_view>;

bool starts_with_any(std::string_view text, Texts prefixes) {
    return std::ranges::any_of(prefixes, [&](auto prefix) { return text.starts_with(prefix); });
}

bool contains_any(std::string_view text, Texts parts) {
    return std::ranges::any_of(parts, [&](auto part) { return text.find(part) != text.npos; });
}

/// In "<Type as Trait>::method", the code is the type's.
bool is_rust_runtime(std::string_view name) {
    name.remove_prefix(std::min(name.find_first_not_of("<&*"), name.size()));
    for (const std::string_view word : {"mut ", "const ", "dyn "}) {
        if (name.starts_with(word)) name.remove_prefix(word.size());
    }
    return starts_with_any(name, {"std::", "core::", "alloc::", "__rustc::"});
}

}  // namespace

bool is_runtime_name(std::string_view name) {
    return std::ranges::any_of(runtime_kinds, [&](auto kind) { return kind->has_file_name(name); });
}

bool is_python_library(std::string_view path) {
    return path.starts_with("<frozen ") ||
           (contains_any(path, {"/lib/python3.", "/lib64/python3."}) &&
            !contains_any(path, {"/site-packages/", "/dist-packages/"}));
}

bool is_runtime_module(std::string_view path) {
    const auto name = sys::base_name(path);
    // Before 2.34, glibc's files were named like libc-2.31.so.
    const auto stem = name.substr(0, std::min(name.find(".so"), name.find("-2.")));
    return (stem != name &&
            sys::contains(Texts{"libc", "libm", "libpthread", "libdl", "librt", "libresolv", "ld",
                                "libstdc++", "libc++", "libc++abi", "libgcc_s"},
                          stem)) ||
           starts_with_any(name, {"ld-linux", "ld-musl", "libnss_", "libstd-", "[vdso]"}) ||
           cpython.has_file_name(name) || is_python_library(path);
}

bool is_runtime_source(std::string_view path) {
    return contains_any(path, {"/include/c++/", "/libstdc++-v3/", "-linux-gnu/bits/",
                               "-linux-gnu/c++/", "/usr/include/bits/", "library/std/src/",
                               "library/core/src/", "library/alloc/src/"}) ||
           starts_with_any(path, {"/rustc/", "/rust/deps/"});
}

bool is_runtime_function(const Demangled& function) {
    switch (function.mangling) {
        case Mangling::cpp:
            return starts_with_any(function.name, {"std::", "__gnu_cxx::", "__cxxabiv1::"});
        case Mangling::rust: return is_rust_runtime(function.name);
        case Mangling::none: break;
    }
    return sys::contains(Texts{"_start", "execute_native_thread_routine"}, function.name) ||
           starts_with_any(function.name, {"__libc_", "__cxa_", "_Unwind_", "__rust_"});
}

bool is_go_runtime_function(std::string_view name) {
    // Any other package's path starts with "main", a module's name or a host name.
    const auto root = name.substr(0, name.find_first_of("./"));
    return sys::contains(Texts{"runtime", "syscall", "os", "internal", "bufio", "fmt", "io", "log",
                               "net", "sync", "time"},
                         root) ||
           name.starts_with("golang.org/x/sys/");
}

}  // namespace faultrun::stacks
