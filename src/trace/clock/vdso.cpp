#include "trace/clock/vdso.hpp"

#include <elf.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <new>
#include <optional>
#include <span>

#include "sys/fd.hpp"
#include "trace/core/proc.hpp"

namespace faultrun::trace {

namespace {

constexpr std::size_t most_symbols = 4;

// The least that the loaders of glibc, musl and Go accept. The code follows it.
struct alignas(16) VdsoTables {
    Elf64_Ehdr header;
    std::array<Elf64_Phdr, 2> segments;
    std::array<Elf64_Dyn, 10> dynamic;
    std::array<Elf64_Sym, most_symbols> symbols;
    struct {
        Elf64_Word buckets;
        Elf64_Word symbols;
        Elf64_Word first;
        std::array<Elf64_Word, most_symbols> next;
    } hash;
    /// The library's own name, and then the version that all its symbols have.
    struct Version {
        Elf64_Verdef definition;
        Elf64_Verdaux name;
    };
    std::array<Version, 2> versions;
    std::array<Elf64_Versym, most_symbols> symbol_versions;
    std::array<char, 128> names;
};

std::string vdso_image(const ClockCode& code) {
    VdsoTables tables{};
    const std::size_t size = sizeof tables + code.bytes.size();
    tables.header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_machine = Registers::alignment == 1 ? EM_X86_64 : EM_AARCH64,
        .e_version = EV_CURRENT,
        .e_phoff = offsetof(VdsoTables, segments),
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_phentsize = sizeof(Elf64_Phdr),
        .e_phnum = 2};
    constexpr std::size_t dynamic = offsetof(VdsoTables, dynamic);
    tables.segments = {{{PT_LOAD, PF_R | PF_X, 0, 0, 0, size, size, 4096},
                        {PT_DYNAMIC, PF_R, dynamic, dynamic, dynamic, sizeof tables.dynamic,
                         sizeof tables.dynamic, 8}}};
    tables.dynamic = {{{DT_SONAME, {1}},
                       {DT_HASH, {offsetof(VdsoTables, hash)}},
                       {DT_SYMTAB, {offsetof(VdsoTables, symbols)}},
                       {DT_SYMENT, {sizeof(Elf64_Sym)}},
                       {DT_STRTAB, {offsetof(VdsoTables, names)}},
                       {DT_STRSZ, {sizeof tables.names}},
                       {DT_VERDEF, {offsetof(VdsoTables, versions)}},
                       {DT_VERSYM, {offsetof(VdsoTables, symbol_versions)}},
                       {DT_VERDEFNUM, {2}}}};
    std::string names = std::string(1, '\0') + "linux-vdso.so.1" + '\0';
    tables.versions = {{{{VER_DEF_CURRENT, VER_FLG_BASE, 1, 1, 0, sizeof(Elf64_Verdef),
                          sizeof(VdsoTables::Version)},
                         {1, 0}},
                        {{VER_DEF_CURRENT, 0, 2, 1, code.version_hash, sizeof(Elf64_Verdef), 0},
                         {static_cast<Elf64_Word>(names.size()), 0}}}};
    tables.symbol_versions.fill(2);
    names.append(code.version) += '\0';
    Elf64_Word count = 1;
    for (const ClockCode::Function& function : code.functions) {
        tables.symbols.at(count) = {.st_name = static_cast<Elf64_Word>(names.size()),
                                    .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                                    .st_shndx = 1,
                                    .st_value = sizeof tables + function.offset};
        tables.hash.next.at(count) = std::exchange(tables.hash.first, count);
        names.append(function.name) += '\0';
        ++count;
    }
    tables.hash.buckets = 1;
    tables.hash.symbols = count;
    names.copy(tables.names.data(), tables.names.size());
    return std::string(bytes_of(tables)).append(code.bytes);
}

// A new program's stack holds argc, the arguments, the environment and the auxiliary vector.
std::optional<std::uint64_t> find_vdso_entry(pid_t tid) {
    const auto registers = Registers::of(tid);
    if (!registers) return std::nullopt;
    constexpr std::size_t word = sizeof(std::uint64_t);
    std::vector<std::uint64_t> words;
    const auto at = [&](std::size_t index) {
        while (index >= words.size()) {
            const auto more =
                peek_array<std::uint64_t>(tid, registers->sp() + words.size() * word, 512);
            if (more.empty()) return std::uint64_t{0};
            words.insert(words.end(), more.begin(), more.end());
        }
        return words[index];
    };
    std::size_t index = at(0) + 2;
    while (at(index) != 0) ++index;
    for (++index; at(index) != AT_NULL; index += 2) {
        if (at(index) == AT_SYSINFO_EHDR) return registers->sp() + index * word;
    }
    return std::nullopt;
}

}  // namespace

Vdso::Vdso() : image_(vdso_image(clock_code())), code_offset_(sizeof(VdsoTables)) {
    read_kernels();
    const int segment = ::shmget(IPC_PRIVATE, sizeof(ClockPage), 0644);
    if (segment < 0) return;
    void* address = ::shmat(segment, nullptr, 0);
    // Linux lets others attach it until the last user has gone.
    ::shmctl(segment, IPC_RMID, nullptr);
    if (reinterpret_cast<std::intptr_t>(address) == -1) return;
    segment_ = segment;
    page_ = new (address) ClockPage;
}

Vdso::~Vdso() {
    if (page_ != nullptr) ::shmdt(page_);
}

void Vdso::read_kernels() {
    const auto* base = reinterpret_cast<const char*>(::getauxval(AT_SYSINFO_EHDR));
    if (base == nullptr) return;
    const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(base);
    const std::span sections(reinterpret_cast<const Elf64_Shdr*>(base + header.e_shoff),
                             header.e_shnum);
    const auto table = std::ranges::find(sections, Elf64_Word{SHT_DYNSYM}, &Elf64_Shdr::sh_type);
    if (table == sections.end()) return;
    kernels_size_ = header.e_shoff;
    const char* names = base + sections[table->sh_link].sh_offset;
    const std::vector<ClockCode::Function> replaced = clock_code().functions;
    for (std::uint64_t at = table->sh_offset; at < table->sh_offset + table->sh_size;
         at += sizeof(Elf64_Sym)) {
        const auto& symbol = *reinterpret_cast<const Elf64_Sym*>(base + at);
        const auto found = std::ranges::find(replaced, std::string_view(names + symbol.st_name),
                                             &ClockCode::Function::name);
        if (found == replaced.end()) continue;
        kernels_symbols_.push_back(at);
        if (found != replaced.begin()) continue;
        const Elf64_Shdr& text = sections[symbol.st_shndx];
        kernels_clock_gettime_ = symbol.st_value - text.sh_addr + text.sh_offset;
    }
}

void Vdso::set_lead(Duration lead) {
    if (page_ != nullptr) std::atomic_ref(page_->lead).store(lead.count());
}

void Vdso::bypass_kernels() {
    if (page_ != nullptr) std::atomic_ref(page_->makes_calls).store(1);
}

bool Vdso::is_in_kernels(pid_t tid, std::uint64_t address) const {
    return address - proc::auxiliary(tid, AT_SYSINFO_EHDR) < kernels_size_;
}

// Returns its address, or 0.
std::uint64_t Vdso::map_into(Remote& remote, std::uint64_t kernels) const {
    // In another namespace, the segment's id names another segment or none.
    const auto namespace_of = [](pid_t tid) { return sys::read_link(proc::path(tid, "ns/ipc")); };
    if (page_ == nullptr || namespace_of(remote.tid()) != namespace_of(::getpid())) return 0;
    const long page = remote.call(SYS_shmat, segment_, 0, SHM_RDONLY);
    if (page < 0) return 0;
    const long address = remote.call(SYS_mmap, 0, image_.size(), PROT_READ | PROT_EXEC,
                                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (address < 0) return 0;
    const ClockLinks links{static_cast<std::uint64_t>(page),
                           kernels_clock_gettime_ != 0 ? kernels + kernels_clock_gettime_ : 0};
    std::string image = image_;
    image.replace(code_offset_, sizeof links, bytes_of(links));
    return poke_bytes(remote.tid(), address, image) ? address : 0;
}

void Vdso::install(Remote& remote, bool may_make_calls) const {
    const pid_t tid = remote.tid();
    const auto entry = find_vdso_entry(tid);
    const auto given = entry ? peek<Elf64_auxv_t>(tid, *entry) : std::nullopt;
    if (!entry || !given) return;
    const std::uint64_t kernels = given->a_un.a_val;
    const std::uint64_t ours = may_make_calls ? map_into(remote, kernels) : 0;
    poke(tid, *entry, Elf64_auxv_t{ours != 0 ? given->a_type : AT_IGNORE, {ours}});
    // /proc/self/auxv still leads to the kernel's. Whoever looks there must find no clock.
    for (const std::uint64_t symbol : kernels_symbols_) poke(tid, kernels + symbol, Elf64_Sym{});
}

}  // namespace faultrun::trace
