// Reads _Py_DebugOffsets. It has a group of words for each of CPython's structs: the size, then
// offsets. The groups carry neither names nor lengths, and each version adds groups and lengthens
// others. So a group is found by how its first words must relate to one another.

#include <algorithm>
#include <cstring>
#include <vector>

#include "stacks/runtimes/python_layout.hpp"

namespace faultrun::stacks {
namespace {

using Group = std::span<const int>;

constexpr int word = 8;
constexpr std::uint64_t largest_offset = 1 << 24;

/// From the first place after `skip` words at which `length` words fit the test, to the end.
template <class Test>
Group find_group(Group words, std::size_t skip, std::size_t length, Test fits) {
    for (std::size_t at = skip; at + length <= words.size(); ++at) {
        const Group group = words.subspan(at, length);
        if (std::ranges::min(group) >= 0 && fits(group)) return words.subspan(at);
    }
    return {};
}

/// Whether these could be different pointers in a struct's first `size` bytes.
bool are_pointers(Group offsets, int size) {
    return std::ranges::all_of(offsets, [&](int offset) {
        return offset % word == 0 && offset < size && std::ranges::count(offsets, offset) == 1;
    });
}

/// size, prev, next, interp, current_frame
bool is_thread_group(Group it) {
    return it[1] == 0 && it[2] == word && are_pointers(it.subspan(1), it[0]);
}

/// size, previous, executable, instr_ptr, localsplus, owner; then stackpointer, tlbc_index
bool is_frame_group(Group it) {
    return it[4] + word == it[0] && are_pointers(it.subspan(1, 3), it[4]) && it[5] < it[4];
}

/// size, filename, name, qualname, linetable, firstlineno, argcount, localsplusnames,
/// localspluskinds, co_code_adaptive; then co_tlbc
bool is_code_group(Group it) {
    return it[9] + word == it[0] && are_pointers(it.subspan(1, 4), it[9]) && it[5] < it[9];
}

/// PyObject's size and ob_type, then PyTypeObject's size and tp_name
bool is_object_group(Group it) {
    return it[1] + word == it[0] && it[3] == it[0] + word && it[3] < it[2];
}

/// The size, ob_size and ob_sval of bytes, then the size, state, length and asciiobject_size of str
bool is_text_group(Group it, int header) {
    return it[1] == header && it[2] + word == it[0] && it[5] == header && it[5] < it[4] &&
           it[4] < it[6] && it[6] < it[3];
}

/// Fields have been added in front of thread_id. It is one that native_thread_id could follow.
bool find_thread_id(Group fields, int size, PythonLayout& layout) {
    std::vector<int> places;
    for (std::size_t i = 0; i + 1 < fields.size(); ++i) {
        if (fields[i] > 0 && fields[i] % word == 0 && fields[i + 1] == fields[i] + word &&
            fields[i + 1] < size)
            places.push_back(fields[i]);
    }
    if (places.empty()) return false;
    layout.thread.first_thread_id = std::ranges::min(places);
    layout.thread.last_thread_id = std::ranges::max(places);
    return true;
}

}  // namespace

std::optional<PythonLayout> published_python_layout(std::span<const std::uint64_t> words) {
    // The cookie, the version and free_threaded; the runtime's size, finalizing and
    // interpreters_head; the interpreter's size, id, next and threads_head.
    constexpr std::size_t fixed_words = 10;
    if (words.size() < fixed_words || std::memcmp(words.data(), "xdebugpy", word) != 0) return {};
    std::vector<int> all;
    for (const auto it : words) all.push_back(it < largest_offset ? static_cast<int>(it) : -1);
    if (all[5] < 0 || all[5] >= all[3] || std::min(all[8], all[9]) < 0 ||
        !are_pointers(Group(all).subspan(8, 2), all[6]))
        return {};

    const Group thread = find_group(all, fixed_words, 5, is_thread_group);
    const Group frame = find_group(thread, 5, 6, is_frame_group);
    const Group code = find_group(frame, 6, 10, is_code_group);
    const Group object = find_group(code, 10, 4, is_object_group);
    const Group text =
        find_group(object, 4, 7, [&](Group it) { return is_text_group(it, object[0]); });
    if (text.empty()) return {};

    PythonLayout layout{
        .minor = static_cast<int>((words[1] >> 16) & 0xff),
        .free_threaded = words[2] != 0,
        .runtime = {.interpreters_head = all[5]},
        .interpreter = {.next = all[8], .threads_head = all[9]},
        .thread = {.next = thread[2], .frame = thread[4]},
        .frame = {.previous = frame[1],
                  .code = frame[2],
                  .instruction = frame[3],
                  .owner = frame[5],
                  .localsplus = frame[4]},
        .code = {.filename = code[1],
                 .name = code[2],
                 .firstlineno = code[5],
                 .linetable = code[4],
                 .code_adaptive = code[9]},
        .text = {.ascii_data = text[6],
                 .compact_data = text[3] - word,
                 .length = text[5],
                 .state = text[4]},
        .object = {
            .header = object[0], .ob_type = object[1], .tp_name = object[3], .ob_sval = text[2]}};
    if (!find_thread_id(Group(thread.data() + 5, frame.data()), thread[0], layout)) return {};

    if (layout.minor == 13) {
        // It does not yet publish what the tasks of asyncio need.
        layout.frame.stack_top = 64;
        layout.frame.globals = 24;
        layout.generator = {.frame = object[0] + 56, .frame_state = object[0] + 51};
    } else {
        layout.frame.stack_top = frame[6];
        if (layout.free_threaded) {
            layout.frame.tlbc_index = frame[7];
            layout.code.tlbc = code[10];
        }
        // size, gi_name, gi_iframe, gi_frame_state
        const Group generator = find_group(text, 7, 4, [&](Group it) {
            return it[0] == it[2] + frame[0] && it[1] < it[2] && it[3] < it[2];
        });
        if (!generator.empty()) layout.generator = {generator[2], generator[3]};
    }
    // It is not published. Only co_extra lies between it and the bytecode or its copies.
    layout.code.firsttraceable = (layout.code.tlbc != 0 ? layout.code.tlbc : code[9]) - 2 * word;
    return layout;
}

}  // namespace faultrun::stacks
