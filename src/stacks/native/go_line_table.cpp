#include "stacks/native/go_line_table.hpp"

#include <array>
#include <cstring>

namespace faultrun::stacks {
namespace {

constexpr std::uint32_t go_1_18_magic = 0xfffffff0;
constexpr std::uint32_t go_1_20_magic = 0xfffffff1;
constexpr std::size_t max_inlined_calls = 256;

/// runtime.pcHeader. The offsets count from the header.
struct GoHeader {
    std::uint32_t magic;
    std::uint16_t padding;
    std::uint8_t instruction_size, pointer_size;
    std::uint64_t function_count, file_count, unused;
    std::uint64_t names, units, files, values, functions;
};

/// The start of runtime._func. Its tables map an offset in the code to a value.
struct GoFunction {
    std::uint32_t start, name;
    std::int32_t argument_size;
    std::uint32_t defer_return, stack_table, file_table, line_table, table_count, unit;
};

/// A function's record goes on with the offsets of more tables, and then those of its data.
constexpr std::uint32_t inlining_table = 2;
constexpr std::uint32_t inlining_tree = 3;

/// Zeros, where the bytes are out of bounds.
template <typename T>
T field_at(std::string_view bytes, std::uint64_t offset) {
    T value{};
    if (offset <= bytes.size() && sizeof value <= bytes.size() - offset)
        std::memcpy(&value, bytes.data() + offset, sizeof value);
    return value;
}

std::string_view bytes_after(std::string_view bytes, std::uint64_t offset) {
    return bytes.substr(std::min<std::uint64_t>(offset, bytes.size()));
}

std::string_view text_at(std::string_view bytes, std::uint64_t offset) {
    const auto rest = bytes_after(bytes, offset);
    return rest.substr(0, rest.find('\0'));
}

std::uint32_t take_varint(std::string_view& bytes) {
    std::uint32_t value = 0;
    for (int shift = 0; shift < 32 && !bytes.empty(); shift += 7) {
        const auto byte = static_cast<std::uint8_t>(bytes.front());
        bytes.remove_prefix(1);
        value |= (byte & 0x7fU) << shift;
        if (byte < 0x80) break;
    }
    return value;
}

/// The file's bytes from an address to the end of its segment.
std::string_view loaded_at(const ElfFile& file, Address address) {
    GElf_Phdr it;
    for (int i = 0; gelf_getphdr(file.get(), i, &it); ++i) {
        if (it.p_type != PT_LOAD || address - it.p_vaddr >= it.p_filesz) continue;
        return bytes_after(bytes_after(file.bytes(), it.p_offset).substr(0, it.p_filesz),
                           address - it.p_vaddr);
    }
    return {};
}

struct LoadedSection {
    Address start = 0;
    std::string_view bytes;
};

LoadedSection loaded_section(const ElfFile& file, std::string_view name) {
    GElf_Shdr header;
    if (!gelf_getshdr(file.section(name), &header)) return {};
    return {header.sh_addr, loaded_at(file, header.sh_addr).substr(0, header.sh_size)};
}

/// The words of runtime.moduledata, which begins with pointers to the header and to its names.
using ModuleData = std::array<Address, 41>;

std::optional<ModuleData> find_module_data(const ElfFile& file, Address header, Address names) {
    for (const auto* name : {".go.module", ".noptrdata"}) {
        const auto bytes = loaded_section(file, name).bytes;
        for (std::size_t at = 0; at < bytes.size(); at += sizeof(Address)) {
            if (field_at<std::array<Address, 2>>(bytes, at) == std::array{header, names})
                return field_at<ModuleData>(bytes, at);
        }
    }
    // LLD leaves the pointers of position-independent code to the loader alone.
    const auto bytes = loaded_section(file, ".rela.dyn").bytes;
    const auto each_relocation = [&](auto visit) {
        for (std::size_t at = 0; at < bytes.size(); at += sizeof(Elf64_Rela))
            visit(field_at<Elf64_Rela>(bytes, at));
    };
    std::vector<Address> starts;
    each_relocation([&](const Elf64_Rela& it) {
        if (static_cast<Address>(it.r_addend) == header && starts.size() < 8)
            starts.push_back(it.r_offset);
    });
    for (const Address start : starts) {
        ModuleData words{};
        each_relocation([&](const Elf64_Rela& it) {
            const Address index = (it.r_offset - start) / sizeof(Address);
            if (index < words.size()) words.at(index) = static_cast<Address>(it.r_addend);
        });
        if (words[1] == names) return words;
    }
    return std::nullopt;
}

}  // namespace

std::unique_ptr<GoLineTable> GoLineTable::find(const ElfFile& file) {
    std::unique_ptr<GoLineTable> table(new GoLineTable(file));
    // A C linker merges the second of these into the third.
    for (const auto* name : {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"}) {
        const auto [start, bytes] = loaded_section(file, name);
        for (std::size_t at = 0; at < bytes.size(); at += sizeof(Address)) {
            const auto magic = field_at<std::uint32_t>(bytes, at);
            if ((magic == go_1_18_magic || magic == go_1_20_magic) && table->open(start + at))
                return table;
        }
    }
    return nullptr;
}

bool GoLineTable::open(Address header) {
    const auto bytes = loaded_at(file_, header);
    const auto found = field_at<GoHeader>(bytes, 0);
    if (found.padding != 0 || found.pointer_size != sizeof(Address) || found.function_count == 0 ||
        found.function_count > bytes.size())
        return false;
    const auto module = find_module_data(file_, header, header + found.names);
    if (!module) return false;
    before_1_20_ = found.magic == go_1_18_magic;
    instruction_size_ = found.instruction_size;
    function_count_ = found.function_count;
    names_ = bytes_after(bytes, found.names);
    units_ = bytes_after(bytes, found.units);
    files_ = bytes_after(bytes, found.files);
    values_ = bytes_after(bytes, found.values);
    functions_ = bytes_after(bytes, found.functions);
    text_ = (*module)[22];
    function_data_ = (*module)[before_1_20_ ? 38 : 40];
    find_standard_folder();
    return true;
}

void GoLineTable::find_standard_folder() {
    constexpr std::string_view known = "runtime/proc.go";
    for (std::uint64_t i = 0; i < function_count_; ++i) {
        const Function it = function(i);
        const auto name = bytes_after(names_, field_at<GoFunction>(it.record, 0).name);
        if (!name.starts_with(std::string_view("runtime.main\0", 13))) continue;
        if (const auto file = file_at(it, 0); file.ends_with(known))
            standard_folder_ = file.substr(0, file.size() - known.size());
        return;
    }
}

// The index holds each function's start and the place of its record, and then the last one's end.
GoLineTable::Function GoLineTable::function(std::uint64_t index) const {
    const auto entry = field_at<std::array<std::uint32_t, 2>>(functions_, index * 8);
    return {bytes_after(functions_, entry[1]), text_ + entry[0]};
}

std::optional<GoLineTable::Function> GoLineTable::function_at(Address address) const {
    std::uint64_t low = 0;
    std::uint64_t high = function_count_;
    if (address < function(low).start || address >= function(high).start) return std::nullopt;
    while (high - low > 1) {
        const auto middle = (low + high) / 2;
        (function(middle).start <= address ? low : high) = middle;
    }
    return function(low);
}

// A table is pairs of a change of the value and the length of code that it holds for. -1 is none.
std::int32_t GoLineTable::value_at(std::uint32_t table, Address offset) const {
    if (table == 0) return -1;
    auto rest = bytes_after(values_, table);
    auto value = static_cast<std::uint32_t>(-1);
    for (Address end = 0; !rest.empty();) {
        const auto change = take_varint(rest);
        if (change == 0 && end > 0) break;
        value += (change & 1) != 0 ? ~(change >> 1) : change >> 1;
        end += Address{take_varint(rest)} * instruction_size_;
        if (offset < end) return static_cast<std::int32_t>(value);
    }
    return -1;
}

std::string_view GoLineTable::file_at(const Function& function, Address offset) const {
    const auto record = field_at<GoFunction>(function.record, 0);
    const auto number = value_at(record.file_table, offset);
    if (number < 0) return {};
    const auto index = std::uint64_t{record.unit} + static_cast<std::uint64_t>(number);
    return text_at(files_, field_at<std::uint32_t>(units_, index * 4));
}

std::size_t GoLineTable::argument_size(Address address) const {
    const auto found = function_at(address);
    const auto size = found ? field_at<GoFunction>(found->record, 0).argument_size : 0;
    return static_cast<std::size_t>(std::max(size, 0));
}

std::vector<SourceCall> GoLineTable::calls_at(Address address) const {
    const auto found = function_at(address);
    if (!found) return {};
    const auto record = field_at<GoFunction>(found->record, 0);
    const std::size_t record_size = before_1_20_ ? 40 : 44;
    const auto extra = [&](std::uint64_t index) {
        return field_at<std::uint32_t>(found->record, record_size + index * 4);
    };
    const auto data_count = field_at<std::uint8_t>(found->record, record_size - 1);
    const bool has_inlined = record.table_count > inlining_table && data_count > inlining_tree;

    std::vector<SourceCall> calls;
    for (Address offset = address - found->start; calls.size() < max_inlined_calls;) {
        const auto line = value_at(record.line_table, offset);
        if (line < 0) return {};
        SourceCall& call = calls.emplace_back(SourceCall{
            std::string(text_at(names_, record.name)), std::string(file_at(*found, offset)), line});
        const auto index = has_inlined ? value_at(extra(inlining_table), offset) : -1;
        if (index < 0) return calls;

        // runtime.inlinedCall has the callee's name, and an offset in the code whose line is the
        // call's.
        const auto tree = loaded_at(
            file_, function_data_ + extra(std::uint64_t{record.table_count} + inlining_tree));
        const auto node = static_cast<std::uint64_t>(index);
        const auto [name, caller] = field_at<std::array<std::uint32_t, 2>>(
            tree, before_1_20_ ? node * 20 + 12 : node * 16 + 4);
        if (name == 0 || field_at<char>(names_, name - 1) != '\0') return {};
        call.name = text_at(names_, name);
        offset = caller;
    }
    return {};
}

}  // namespace faultrun::stacks
