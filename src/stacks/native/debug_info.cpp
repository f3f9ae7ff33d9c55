#include "stacks/native/debug_info.hpp"

#include <dwarf.h>

#include <algorithm>

namespace faultrun::stacks {
namespace {

using Range = DebugInfo::Range;

constexpr int max_nesting = 128;
// More would hold the stopped thread up for seconds.
constexpr std::uint64_t max_compressed_size = 48 << 20;

void add_ranges(Dwarf_Die die, std::vector<Range>& ranges) {
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    for (std::ptrdiff_t at = 0; (at = dwarf_ranges(&die, at, &base, &start, &end)) > 0;) {
        // The linker leaves the functions that it discarded at address 0.
        if (start != 0 && start < end) ranges.push_back({start, end, die});
    }
}

std::optional<Dwarf_Die> find(const std::vector<Range>& sorted, Address address) {
    const auto after = std::ranges::upper_bound(sorted, address, {}, &Range::start);
    if (after == sorted.begin() || address >= std::prev(after)->end) return std::nullopt;
    return std::prev(after)->die;
}

/// Looks everywhere: functions sit in namespaces, in classes and, as lambdas, in other functions.
void add_functions(Dwarf_Die parent, int nesting, std::vector<Range>& ranges) {
    Dwarf_Die die;
    if (nesting == max_nesting || dwarf_child(&parent, &die) != 0) return;
    do {
        if (dwarf_tag(&die) == DW_TAG_subprogram) add_ranges(die, ranges);
        add_functions(die, nesting + 1, ranges);
    } while (dwarf_siblingof(&die, &die) == 0);
}

std::optional<Dwarf_Die> child_at(Dwarf_Die parent, Address address) {
    Dwarf_Die die;
    if (dwarf_child(&parent, &die) != 0) return std::nullopt;
    do {
        if (dwarf_haspc(&die, address) > 0) return die;
    } while (dwarf_siblingof(&die, &die) == 0);
    return std::nullopt;
}

const char* text(Dwarf_Die& die, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
}

Dwarf_Word number(Dwarf_Die& die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    return dwarf_formudata(dwarf_attr(&die, name, &attribute), &value) == 0 ? value : 0;
}

std::string function_name(Dwarf_Die& die) {
    for (const auto name : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name}) {
        if (const char* found = text(die, name)) return found;
    }
    return {};
}

std::string full_path(Dwarf_Die& unit, const char* file) {
    if (!file) return {};
    const char* folder = text(unit, DW_AT_comp_dir);
    return file[0] != '/' && folder && folder[0] == '/' ? std::string(folder) + "/" + file : file;
}

std::string call_file(Dwarf_Die& unit, Dwarf_Die& inlined) {
    Dwarf_Files* files = nullptr;
    if (dwarf_getsrcfiles(&unit, &files, nullptr) != 0) return {};
    return full_path(unit,
                     dwarf_filesrc(files, number(inlined, DW_AT_call_file), nullptr, nullptr));
}

}  // namespace

DebugInfo::DebugInfo(const ElfFile& file) {
    if (file.compressed_size() > max_compressed_size) return;
    dwarf_.reset(dwarf_begin_elf(file.get(), DWARF_C_READ, nullptr));
}

// dwarf_addrdie would need .debug_aranges, which Clang and Go do not write.
const std::vector<Range>& DebugInfo::units() {
    if (!units_) {
        units_.emplace();
        Dwarf_CU* unit = nullptr;
        Dwarf_Die die;
        while (dwarf_get_units(dwarf_.get(), unit, &unit, nullptr, nullptr, &die, nullptr) == 0) {
            if (die.addr) add_ranges(die, *units_);
        }
        std::ranges::sort(*units_, {}, &Range::start);
    }
    return *units_;
}

const std::vector<Range>& DebugInfo::functions(Dwarf_Die unit) {
    const auto [entry, is_new] = functions_.try_emplace(unit.cu);
    if (is_new) {
        add_functions(unit, 0, entry->second);
        std::ranges::sort(entry->second, {}, &Range::start);
    }
    return entry->second;
}

std::vector<SourceCall> DebugInfo::calls_at(Address address) {
    auto unit = find(units(), address);
    if (!unit) return {};

    // From the outside in: each inlined call says where its caller stands.
    auto scope = find(functions(*unit), address);
    std::vector<SourceCall> calls{{.name = scope ? function_name(*scope) : ""}};
    for (int nesting = 0; scope && nesting < max_nesting; ++nesting) {
        scope = child_at(*scope, address);
        if (!scope || dwarf_tag(&*scope) != DW_TAG_inlined_subroutine) continue;
        calls.back().file = call_file(*unit, *scope);
        calls.back().line = static_cast<int>(number(*scope, DW_AT_call_line));
        calls.push_back({.name = function_name(*scope)});
    }
    if (Dwarf_Line* line = dwarf_getsrc_die(&*unit, address)) {
        calls.back().file = full_path(*unit, dwarf_linesrc(line, nullptr, nullptr));
        dwarf_lineno(line, &calls.back().line);
    }
    std::ranges::reverse(calls);
    return calls;
}

}  // namespace faultrun::stacks
