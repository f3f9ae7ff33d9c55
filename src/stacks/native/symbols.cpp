#include "stacks/native/symbols.hpp"

#include <algorithm>
#include <tuple>

namespace faultrun::stacks {
namespace {

/// Among the names of one function, the lowest rank is the one that callers write: "write" before
/// "__write" and "__GI___libc_write".
auto rank(std::string_view name) {
    return std::tuple(name.find_first_not_of('_'), name.size(), name);
}

}  // namespace

Symbols::Symbols(const ElfFile& file) {
    Elf_Scn* section = file.section(".symtab");
    if (!section) section = file.section(".dynsym");
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header)) return;
    const Elf_Data* table = elf_getdata(section, nullptr);
    const Elf_Data* names = elf_getdata(elf_getscn(file.get(), header.sh_link), nullptr);
    if (!table || table->d_type != ELF_T_SYM || !names || !names->d_buf) return;
    table_ = {static_cast<const Elf64_Sym*>(table->d_buf), table->d_size / sizeof(Elf64_Sym)};
    names_ = {static_cast<const char*>(names->d_buf), names->d_size};
}

std::string_view Symbols::name_of(const Elf64_Sym& symbol) const {
    if (symbol.st_name >= names_.size()) return {};
    const auto rest = names_.substr(symbol.st_name);
    const auto name = rest.substr(0, rest.find('\0'));
    return name.substr(0, name.find('@'));
}

std::vector<Symbols::Function> Symbols::functions(std::optional<Address> around) const {
    std::vector<Function> found;
    for (const auto& symbol : table_) {
        const Address start = symbol.st_value;
        if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF) continue;
        if (around && (start > *around || (!found.empty() && start < found.back().start))) continue;
        found.push_back({start, &symbol});
    }
    std::ranges::sort(found, {}, &Function::start);
    return found;
}

Symbols::Found Symbols::function_at(Address address) {
    // Sorting costs as much as many searches, and most runs read one stack.
    constexpr int searches_before_index = 16;
    if (!index_ && ++searches_ > searches_before_index) index_ = functions(std::nullopt);
    const std::vector<Function> nearby = index_ ? std::vector<Function>{} : functions(address);
    const std::vector<Function>& sorted = index_ ? *index_ : nearby;
    const auto after = std::ranges::upper_bound(sorted, address, {}, &Function::start);
    if (after == sorted.begin()) return {};
    const auto start = std::prev(after)->start;
    std::string_view best;
    for (auto each = std::ranges::lower_bound(sorted, start, {}, &Function::start); each != after;
         ++each) {
        // In a stripped file the nearest export is mostly some other function.
        if (address - start >= each->symbol->st_size) continue;
        const auto name = name_of(*each->symbol);
        if (best.empty() || rank(name) < rank(best)) best = name;
    }
    return {best, start};
}

std::optional<Address> Symbols::address_of(std::string_view name) const {
    for (const auto& symbol : table_) {
        if (symbol.st_shndx != SHN_UNDEF && symbol.st_name < names_.size() &&
            names_.substr(symbol.st_name).starts_with(name) && name_of(symbol) == name) {
            return symbol.st_value;
        }
    }
    return std::nullopt;
}

std::vector<Symbols::Found> Symbols::starting_with(std::string_view prefix) const {
    std::vector<Found> found;
    for (const auto& symbol : table_) {
        if (symbol.st_shndx != SHN_UNDEF && symbol.st_name < names_.size() &&
            names_.substr(symbol.st_name).starts_with(prefix)) {
            found.push_back({name_of(symbol), symbol.st_value});
        }
    }
    return found;
}

Symbols::Variables Symbols::variables(std::initializer_list<std::string_view> prefixes) const {
    Variables found;
    for (const auto& symbol : table_) {
        if (ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_shndx == SHN_UNDEF) continue;
        const auto name = name_of(symbol);
        if (std::ranges::any_of(prefixes, [&](auto prefix) { return name.starts_with(prefix); }))
            found.emplace(name, Variable{symbol.st_value, symbol.st_size});
    }
    return found;
}

}  // namespace faultrun::stacks
