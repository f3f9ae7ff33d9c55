#include "stacks/runtimes/python_task_list.hpp"

#include <fmt/core.h>

#include <array>
#include <cstring>
#include <utility>

#include "stacks/native/elf_file.hpp"
#include "stacks/runtimes/runtime.hpp"
#include "sys/fd.hpp"
#include "sys/lookup.hpp"
#include "sys/maps.hpp"

namespace faultrun::stacks {
namespace {

// Finished tasks and those of other loops are listed too.
constexpr std::size_t most_listed_tasks = 16 * max_tasks;
constexpr Address most_globals = 4096;

/// A module's global, or 0. The offsets are those of PyDictObject and PyDictKeysObject.
Address python_global(PythonReader& reader, Address globals, std::string_view name) {
    if (!reader.has_type(globals, "dict")) return 0;
    const Address keys = reader.get(globals + reader.layout().object.header + 16);
    Address count = 0;
    Address first_key = 0;
    Address entry_size = 24;  // A hash, a key and a value.
    if (reader.layout().minor == 10) {
        const Address slots = reader.get(keys + 8);
        count = reader.get(keys + 32);
        first_key = keys + 40 + slots * (slots <= 0xff ? 1 : 2) + 8;
    } else {
        const bool has_hashes = reader.get<std::uint8_t>(keys + 10) == 0;
        count = reader.get(keys + 24);
        first_key = keys + 32 + (Address{1} << (reader.get<std::uint8_t>(keys + 9) & 31));
        if (has_hashes) first_key += 8;
        if (!has_hashes) entry_size = 16;
    }
    for (Address i = 0; i < std::min(count, most_globals); ++i) {
        const Address key = reader.get(first_key + i * entry_size);
        if (reader.has_type(key, "str") && reader.text(key) == name)
            return reader.get(first_key + i * entry_size + 8);
    }
    return 0;
}

/// The attribute that an instance's __init__ set first.
Address first_attribute(PythonReader& reader, Address object) {
    switch (reader.layout().minor) {
        case 10: return reader.get(reader.get(reader.get(object + 16) + 40));
        case 11: return reader.get(reader.get(object - 32));
        case 12: return reader.get(reader.get(object - 24) + 1);
        default: return reader.get(object + reader.layout().object.header + 8);
    }
}

/// Py_AsyncioModuleDebugOffsets
struct AsyncioOffsets {
    struct {
        Address size, name, awaited_by, is_task, awaited_by_is_set, coroutine, node;
    } task;
    struct {
        Address size, tasks_head;
    } interpreter;
    struct {
        Address size, running_loop, running_task, tasks_head;
    } thread;

    bool is_plausible() const {
        return task.node < task.size && task.size < interpreter.size &&
               interpreter.tasks_head < interpreter.size && thread.tasks_head < thread.size;
    }
};

/// They are in a section of the module _asyncio, which may be built into the interpreter.
std::optional<AsyncioOffsets> find_asyncio_offsets(pid_t tid) {
    const auto maps = sys::read_file(fmt::format("/proc/{}/maps", tid));
    for (const sys::Region& region : sys::parse_maps(maps.value_or(""))) {
        const auto name = sys::base_name(region.path);
        if (!region.executable || !(name.starts_with("_asyncio.") || cpython.has_file_name(name)))
            continue;
        const auto file = ElfFile::open(fmt::format("/proc/{}/root{}", tid, region.path));
        Elf_Scn* section = file ? file->section(".AsyncioDebug") : nullptr;
        const Elf_Data* data = section != nullptr ? elf_getdata(section, nullptr) : nullptr;
        AsyncioOffsets offsets{};
        if (data == nullptr || data->d_buf == nullptr || data->d_size < sizeof offsets) continue;
        std::memcpy(&offsets, data->d_buf, sizeof offsets);
        if (offsets.is_plausible()) return offsets;
    }
    return std::nullopt;
}

}  // namespace

std::vector<Address> tasks_in_weak_set(PythonReader& reader, Address frame) {
    const PythonLayout& layout = reader.layout();
    const int header = layout.object.header;
    const Address module = python_global(reader, reader.get(frame + layout.frame.globals), "tasks");
    if (!reader.has_type(module, "module")) throw PythonReader::Damaged{};
    const Address weak_set = python_global(reader, reader.get(module + header),
                                           layout.minor < 12 ? "_all_tasks" : "_scheduled_tasks");
    if (!reader.has_type(weak_set, "WeakSet")) throw PythonReader::Damaged{};
    const Address set = first_attribute(reader, weak_set);
    if (!reader.has_type(set, "set")) throw PythonReader::Damaged{};

    const Address last = std::min<Address>(reader.get(set + header + 16), 8 * most_listed_tasks);
    const Address table = reader.get(set + header + 24);
    std::vector<Address> tasks;
    for (Address i = 0; i <= last && tasks.size() < most_listed_tasks; ++i) {
        const auto [key, hash] = reader.get<std::array<Address, 2>>(table + i * 16);
        const bool was_removed = hash == ~Address{0};
        if (key == 0 || was_removed) continue;
        const Address task = reader.get(key + header);
        if (!reader.has_type(task, "NoneType")) tasks.push_back(task);
    }
    return tasks;
}

std::vector<Address> tasks_in_lists(PythonReader& reader, Address interpreter, pid_t tid) {
    const auto offsets = find_asyncio_offsets(tid);
    if (!offsets) throw PythonReader::Damaged{};
    std::vector<Address> tasks;
    const auto add_list = [&](Address head) {
        Address previous = head;
        for (Address node = reader.get(head); node != head && tasks.size() < most_listed_tasks;
             node = reader.get(node)) {
            if (reader.get(node + sizeof(Address)) != std::exchange(previous, node))
                throw PythonReader::Damaged{};
            tasks.push_back(node - offsets->task.node);
        }
    };
    // A task is listed by the thread that made it, and by the interpreter once that has ended.
    add_list(interpreter + offsets->interpreter.tasks_head);
    Address state = reader.get(interpreter + reader.layout().interpreter.threads_head);
    for (std::size_t i = 0; state != 0 && i < most_listed_tasks; ++i) {
        add_list(state + offsets->thread.tasks_head);
        state = reader.get(state + reader.layout().thread.next);
    }
    return tasks;
}

}  // namespace faultrun::stacks
