// Symbols' names as their authors wrote them.

#include <algorithm>
#include <array>

// Or else libiberty declares a basename() that clashes with glibc's.
#define HAVE_DECL_BASENAME 1
#include <demangle.h>

// The two demanglers may be linked into any program without conditions. The one other part of
// libiberty that they need, its table of character classes, is under the plain LGPL. Defining the
// table here keeps that part out. Rust's demangler asks it only for digits and letters.
extern "C" {
// NOLINTNEXTLINE(bugprone-reserved-identifier): the name is libiberty's.
[[gnu::weak]] extern constexpr std::array<unsigned short, 256> _sch_istable = [] {
    constexpr unsigned short digit = 0x04, lower = 0x08, upper = 0x80;  // As in its safe-ctype.h.
    std::array<unsigned short, 256> table{};
    std::fill_n(&table['0'], 10, digit);
    std::fill_n(&table['a'], 26, lower);
    std::fill_n(&table['A'], 26, upper);
    return table;
}();
}

#include "stacks/native/symbols.hpp"

namespace faultrun::stacks {
namespace {

constexpr std::size_t max_length = 4096;

void append(const char* piece, std::size_t size, void* into) {
    auto& name = *static_cast<std::string*>(into);
    name.append(piece, std::min(size, max_length - name.size()));
}

std::string_view without_clone_suffix(std::string_view symbol) {
    for (const auto* numbered :
         {".llvm.", ".isra.", ".part.", ".constprop.", ".lto_priv.", ".cold."}) {
        symbol = symbol.substr(0, symbol.find(numbered));
    }
    for (const std::string_view suffix : {".cold", ".abi0"}) {
        if (symbol.ends_with(suffix)) symbol.remove_suffix(suffix.size());
    }
    return symbol;
}

}  // namespace

Demangled demangle(std::string_view symbol) {
    const std::string plain(without_clone_suffix(symbol));
    // Rust goes first, because its legacy names are valid C++ names too.
    std::string name;
    if (rust_demangle_callback(plain.c_str(), DMGL_NO_OPTS, append, &name)) {
        return {name, Mangling::rust};
    }
    name.clear();
    if (cplus_demangle_v3_callback(plain.c_str(), DMGL_NO_OPTS, append, &name)) {
        for (std::size_t tag = 0; (tag = name.find("[abi:", tag)) != std::string::npos;) {
            name.erase(tag, std::min(name.find(']', tag), name.size()) - tag + 1);
        }
        return {name, Mangling::cpp};
    }
    return {plain.substr(0, max_length)};
}

}  // namespace faultrun::stacks
