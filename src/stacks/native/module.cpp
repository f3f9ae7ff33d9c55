#include "stacks/native/module.hpp"

#include "model/go_sources.hpp"
#include "stacks/runtimes/library_frames.hpp"
#include "sys/lookup.hpp"

namespace faultrun::stacks {
namespace {

constexpr std::size_t max_cached_addresses = 16384;

template <typename Map, typename Compute>
const auto& cached(Map& map, Address address, Compute compute) {
    if (const auto found = map.find(address); found != map.end()) return found->second;
    if (map.size() == max_cached_addresses) map.clear();
    return map.emplace(address, compute()).first->second;
}

}  // namespace

Module::Module(std::string path, std::unique_ptr<ElfFile> file)
    : path_(std::move(path)),
      file_(std::move(file)),
      eh_frame_(dwarf_getcfi_elf(file_->get()), dwarf_cfi_end),
      all_runtime_(is_runtime_module(path_)),
      go_(file_->section(".go.buildinfo") != nullptr) {
    if (const auto first = file_->segment(PT_LOAD)) base_ = first->p_vaddr - first->p_offset;
    const Symbols own(*file_);
    for (const RuntimeKind* kind : runtime_kinds) {
        if (!runtime_) runtime_ = kind->find(own);
    }
    // A static link puts libc last, and libc's start-up code first within it.
    if (!file_->segment(PT_INTERP)) static_libc_ = own.address_of("__libc_start_main");
}

bool Module::readable() const {
    return !file_->changed() && !(debug_file_ && *debug_file_ && (*debug_file_)->changed());
}

const ElfFile& Module::file_with(std::string_view section) {
    if (file_->section(section)) return *file_;
    if (!debug_file_) debug_file_ = file_->find_debug_file(path_);
    return *debug_file_ && (*debug_file_)->section(section) ? **debug_file_ : *file_;
}

Symbols& Module::symbols() {
    if (!symbols_) symbols_.emplace(file_with(".symtab"));
    return *symbols_;
}

DebugInfo& Module::debug_info() {
    if (!debug_info_) debug_info_.emplace(file_with(".debug_info"));
    return *debug_info_;
}

const std::optional<UnwindRule>& Module::rule_at(Address address) {
    return cached(rules_, address, [&]() -> std::optional<UnwindRule> {
        if (!readable()) return std::nullopt;
        auto rule = find_rule(eh_frame_.get(), address);
        return rule || all_runtime_ ? rule : find_rule(debug_info().cfi(), address);
    });
}

const std::vector<Frame>& Module::frames_at(Address address) {
    return cached(frames_, address, [&] { return look_up(address, false); });
}

const std::vector<Frame>& Module::released_frames_at(Address address) {
    if (!go_) return frames_at(address);
    return cached(released_frames_, address, [&] { return look_up(address, true); });
}

const GoLineTable* Module::go_table() {
    if (!go_ || !readable()) return nullptr;
    if (!go_table_) go_table_ = GoLineTable::find(*file_);
    return go_table_->get();
}

std::vector<Frame> Module::look_up(Address address, bool released) {
    const GoLineTable* go = go_table();
    std::vector<SourceCall> calls(1);
    Address symbol_offset = 0;
    if (readable()) {
        // Lines inside libc or the interpreter help nobody, and are the slowest part to load.
        if (!all_runtime_) calls = debug_info().calls_at(address);
        if (calls.empty() && go != nullptr && !released) calls = go->calls_at(address);
        if (calls.empty()) calls.emplace_back();
        // GCC's DWARF has only a bare name, such as "operator()", for a function local to its file.
        const auto [symbol, start] = symbols().function_at(address);
        if (!symbol.empty()) symbol_offset = address - start;
        if (calls.back().name.empty() || symbol.starts_with("_Z")) calls.back().name = symbol;
    }
    std::vector<Frame> frames;
    for (const auto& call : calls) {
        const auto function = demangle(call.name);
        frames.push_back(
            {.function = function.name,
             .file = call.file,
             .line = call.line,
             .module = std::string(sys::base_name(path_)),
             .offset = address,
             .runtime = is_runtime(function, call.file, address),
             .library = go != nullptr && is_go_library_source(call.file, go->standard_folder()),
             .symbol_offset = symbol_offset});
    }
    return frames;
}

bool Module::is_runtime(const Demangled& function, const std::string& file, Address address) const {
    if (all_runtime_ || (go_ && is_go_runtime_function(function.name))) return true;
    if (runtime_ && runtime_->owns_function(function.name)) return true;
    if (!file.empty()) return is_runtime_source(file);
    return is_runtime_function(function) || (static_libc_ && address >= *static_libc_);
}

}  // namespace faultrun::stacks
