// Only the stopped thread changes its own frames, and they keep their code objects alive, so none
// of this needs the GIL. The list of threads is the one thing that can change under the reader.

#include "stacks/runtimes/python_reader.hpp"

#include <algorithm>
#include <cstring>

#include "stacks/native/machine.hpp"
#include "stacks/runtimes/library_frames.hpp"

namespace faultrun::stacks {
namespace {

constexpr std::uint64_t max_text_length = 4096;
constexpr std::uint64_t max_line_table = 4 << 20;
constexpr int max_thread_states = 16384;
constexpr int max_searches = 4;

void append_utf8(std::string& text, std::uint32_t point) {
    // Python keeps the undecodable bytes of a file's name as lone surrogates.
    if (point < 0x80 || (point >= 0xdc80 && point <= 0xdcff)) {
        text += static_cast<char>(point & 0xff);
        return;
    }
    const int following = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    text += static_cast<char>((0xff80 >> following) | (point >> (6 * following)));
    for (int i = following - 1; i >= 0; --i) {
        text += static_cast<char>(0x80 | ((point >> (6 * i)) & 0x3f));
    }
}

}  // namespace

Address PythonReader::get_fresh(Address address) const {
    Address value = 0;
    if (!memory_.read_fresh(address, &value, sizeof value)) throw Damaged{};
    return value;
}

std::string PythonReader::bytes(Address address, std::uint64_t size, std::uint64_t limit) {
    auto result = size <= limit ? memory_.bytes(address, size) : std::nullopt;
    if (!result) throw Damaged{};
    return std::move(*result);
}

Address PythonReader::object_in(Address slot) {
    constexpr Address flags = 3;  // With both, the rest is a number.
    const Address value = get(slot);
    return (value & flags) == flags ? 0 : value & ~flags;
}

bool PythonReader::has_type(Address object, std::string_view name) {
    const auto type = object != 0 ? memory_.get(object + layout_.object.ob_type) : std::nullopt;
    const auto found = type ? memory_.get(*type + layout_.object.tp_name) : std::nullopt;
    return found && memory_.bytes(*found, name.size() + 1) == std::string(name) + '\0';
}

std::string PythonReader::text(Address object) {
    // The flags follow `interned`, which has a byte to itself where threads may race for it.
    const int interned_bits = layout_.free_threaded && layout_.minor >= 14 ? 8 : 2;
    const unsigned state = get<std::uint32_t>(object + layout_.text.state) >> interned_bits;
    const unsigned width = state & 7;
    const bool compact = (state & 8) != 0;
    const bool ascii = (state & 16) != 0;
    if (width != 1 && (ascii || (width != 2 && width != 4))) throw Damaged{};

    auto data = object + (compact && ascii ? layout_.text.ascii_data : layout_.text.compact_data);
    if (!compact) data = get(data);
    const auto length = std::min(get(object + layout_.text.length), max_text_length);
    auto raw = bytes(data, length * width, max_text_length * width);
    if (ascii) return raw;

    std::string result;
    for (std::size_t i = 0; i < raw.size(); i += width) {
        std::uint32_t point = 0;
        std::memcpy(&point, &raw[i], width);
        append_utf8(result, point);
    }
    return result;
}

// A thread that ends during the search can lead it astray, or to an early end. So failure is
// believed only when it repeats.
PythonReader::ThreadState PythonReader::find_thread(Address thread) {
    for (int attempt = 1;; ++attempt) {
        try {
            const ThreadState found = search(thread);
            if (found.frame != 0 || attempt == max_searches) return found;
        } catch (const Damaged&) {
            if (attempt == max_searches) throw;
        }
    }
}

PythonReader::ThreadState PythonReader::search(Address thread) {
    int budget = max_thread_states;
    const auto goes_on = [&](Address link) {
        if (--budget < 0) throw Damaged{};
        return link != 0;
    };
    for (auto interpreter = get_fresh(runtime_ + layout_.runtime.interpreters_head);
         goes_on(interpreter); interpreter = get_fresh(interpreter + layout_.interpreter.next)) {
        for (auto state = get_fresh(interpreter + layout_.interpreter.threads_head); goes_on(state);
             state = get_fresh(state + layout_.thread.next)) {
            // A state made for a thread that has yet to start bears its creator's id.
            if (const Address frame = frame_of(state, thread)) return {interpreter, frame};
        }
    }
    return {};
}

// 0 if the state is another thread's, or has no frame.
Address PythonReader::frame_of(Address state, Address thread) {
    const auto& fields = layout_.thread;
    std::vector<Address> ids((fields.last_thread_id - fields.first_thread_id) / sizeof(Address) +
                             1);
    if (!memory_.read_fresh(state + fields.first_thread_id, ids.data(),
                            ids.size() * sizeof(Address)))
        throw Damaged{};
    if (std::ranges::none_of(ids, [&](Address id) { return machine::is_own_pthread(id, thread); }))
        return 0;
    auto frame = get_fresh(state + fields.frame);
    if (frame != 0 && fields.current_frame) frame = get_fresh(frame + *fields.current_frame);
    // From 3.15 on, an idle state has a frame too.
    const bool is_idle = frame != 0 && owner_of(frame) >= PythonLayout::owned_by_interpreter &&
                         get(frame + layout_.frame.previous) == 0;
    return is_idle ? 0 : frame;
}

char PythonReader::owner_of(Address frame) {
    return layout_.frame.owner ? get<char>(frame + *layout_.frame.owner) : '\0';
}

std::int64_t PythonReader::instruction_of(Address frame, Address code) {
    if (layout_.minor == 10) return get<std::int32_t>(frame + layout_.frame.instruction);
    Address first = code + layout_.code.code_adaptive;
    const auto copy =
        layout_.frame.tlbc_index ? get<std::uint32_t>(frame + *layout_.frame.tlbc_index) : 0;
    // The list of copies begins with its length.
    if (copy != 0)
        first = get(get(code + layout_.code.tlbc) + (Address{copy} + 1) * sizeof(Address));
    return static_cast<std::int64_t>(get(frame + layout_.frame.instruction) - first) /
           PythonLayout::code_unit;
}

std::optional<Frame> PythonReader::read_frame(Address frame) {
    const char owner = owner_of(frame);
    if (owner >= PythonLayout::owned_by_interpreter) return std::nullopt;
    const auto code = object_in(frame + layout_.frame.code);
    if (!has_type(code, "code")) throw Damaged{};

    const std::int64_t instruction = instruction_of(frame, code);
    const auto table = get(code + layout_.code.linetable);
    auto lines =
        bytes(table + layout_.object.ob_sval, get(table + layout_.object.header), max_line_table);
    if (layout_.minor > 10) {
        const auto units = get<std::int64_t>(code + layout_.object.header);
        const auto first_traced = get<std::int32_t>(code + layout_.code.firsttraceable);
        // Code that is never to be shown has its first traceable instruction just past its end.
        if (instruction < -1 || instruction > units || first_traced < 0 || first_traced - 1 > units)
            throw Damaged{};
        if (owner != PythonLayout::owned_by_generator && instruction < first_traced)
            return std::nullopt;
        // Nothing publishes the table's format, and another one would give wrong lines.
        if (layout_.minor > 13 && python_code_units(lines) != units) lines.clear();
    }
    Frame result{
        .function = text(get(code + layout_.code.name)),
        .file = text(get(code + layout_.code.filename)),
        .line = python_line(layout_.minor, lines,
                            get<std::int32_t>(code + layout_.code.firstlineno), instruction),
        .language = Language::python};
    result.runtime = is_python_library(result.file);
    return result;
}

}  // namespace faultrun::stacks
