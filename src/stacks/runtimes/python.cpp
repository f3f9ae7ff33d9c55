// Reads a thread's Python frames out of a CPython interpreter's memory.

#include <fmt/core.h>

#include <cstring>
#include <string_view>

#include "stacks/native/symbols.hpp"
#include "stacks/runtimes/library_frames.hpp"
#include "stacks/runtimes/python_layout.hpp"
#include "stacks/runtimes/runtime.hpp"

namespace faultrun::stacks {
namespace {

constexpr std::uint64_t max_text_length = 4096;
constexpr std::uint64_t max_line_table = 4 << 20;
constexpr int max_thread_states = 16384;
constexpr int max_searches = 4;

/// The memory does not hold what an interpreter would.
struct Damaged {};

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

/// Only the stopped thread changes its own frames, and they keep their code objects alive, so none
/// of this needs the GIL. The list of threads is the one thing that can change under the reader.
class Reader {
public:
    Reader(Memory& memory, const PythonLayout& layout) : memory_(memory), layout_(layout) {}

    Stack stack(Address runtime, Address thread, std::size_t max_depth) {
        Stack result;
        try {
            auto frame = innermost_frame(runtime, thread);
            for (std::size_t depth = 0; frame != 0 && depth < max_depth; ++depth) {
                if (auto found = read_frame(frame)) result.frames.push_back(std::move(*found));
                frame = get(frame + layout_.frame.previous);
            }
            if (frame != 0) {
                result.note = fmt::format("only the innermost {} Python calls are shown",
                                          result.frames.size());
            }
        } catch (const Damaged&) {
            result.note = result.frames.empty()
                              ? "native frames only: Python's frames cannot be read"
                              : "the stack ends early: a Python frame cannot be read";
        }
        return result;
    }

private:
    template <typename T = Address>
    T get(Address address) {
        const auto value = memory_.get<T>(address);
        if (!value) throw Damaged{};
        return *value;
    }

    Address get_fresh(Address address) const {
        Address value = 0;
        if (!memory_.read_fresh(address, &value, sizeof value)) throw Damaged{};
        return value;
    }

    std::string bytes(Address address, std::uint64_t size, std::uint64_t limit) {
        auto result = size <= limit ? memory_.bytes(address, size) : std::nullopt;
        if (!result) throw Damaged{};
        return std::move(*result);
    }

    /// A thread that ends during the search can lead it astray, or to an early end. So failure is
    /// believed only when it repeats.
    Address innermost_frame(Address runtime, Address thread) {
        for (int attempt = 1;; ++attempt) {
            try {
                const auto frame = search(runtime, thread);
                if (frame != 0 || attempt == max_searches) return frame;
            } catch (const Damaged&) {
                if (attempt == max_searches) throw;
            }
        }
    }

    /// 0 if the thread has no frame.
    Address search(Address runtime, Address thread) {
        int budget = max_thread_states;
        const auto goes_on = [&](Address link) {
            if (--budget < 0) throw Damaged{};
            return link != 0;
        };
        for (auto interpreter = get_fresh(runtime + layout_.runtime.interpreters_head);
             goes_on(interpreter);
             interpreter = get_fresh(interpreter + layout_.interpreter.next)) {
            for (auto state = get_fresh(interpreter + layout_.interpreter.threads_head);
                 goes_on(state); state = get_fresh(state + layout_.thread.next)) {
                const auto pthread = get_fresh(state + layout_.thread.thread_id);
                if (!machine::is_own_pthread(pthread, thread)) continue;
                auto frame = get_fresh(state + layout_.thread.frame);
                if (frame != 0 && layout_.thread.current_frame) {
                    frame = get_fresh(frame + *layout_.thread.current_frame);
                }
                // A state made for a thread that has yet to start bears its creator's id.
                if (frame != 0) return frame;
            }
        }
        return 0;
    }

    /// Nothing for the frames that Python's own tracebacks leave out.
    std::optional<Frame> read_frame(Address frame) {
        const char owner = layout_.frame.owner ? get<char>(frame + *layout_.frame.owner) : '\0';
        if (owner == PythonLayout::owned_by_c_stack) return std::nullopt;
        const auto code = get(frame + layout_.frame.code);
        check_is_code(code);

        std::int64_t instruction = 0;
        if (layout_.minor == 10) {
            instruction = get<std::int32_t>(frame + layout_.frame.instruction);
        } else {
            const auto first = code + layout_.code.code_adaptive;
            instruction =
                static_cast<std::int64_t>(get(frame + layout_.frame.instruction) - first) /
                PythonLayout::code_unit;
            if (owner != PythonLayout::owned_by_generator &&
                instruction < get<std::int32_t>(code + layout_.code.firsttraceable)) {
                return std::nullopt;
            }
        }
        const auto table = get(code + layout_.code.linetable);
        const auto lines = bytes(table + PythonLayout::ob_sval, get(table + PythonLayout::ob_size),
                                 max_line_table);
        Frame result{
            .function = text(get(code + layout_.code.name)),
            .file = text(get(code + layout_.code.filename)),
            .line = python_line(layout_.minor, lines,
                                get<std::int32_t>(code + layout_.code.firstlineno), instruction),
            .language = Language::python};
        result.runtime = is_python_library(result.file);
        return result;
    }

    /// By the type's name, since a copy relocation can move PyCode_Type away from its symbol.
    void check_is_code(Address object) {
        constexpr std::string_view name("code\0", 5);
        const auto type = get(object + PythonLayout::ob_type);
        if (memory_.bytes(get(type + PythonLayout::tp_name), name.size()) != name) throw Damaged{};
    }

    std::string text(Address object) {
        const auto state = get<std::uint8_t>(object + PythonLayout::text_state);
        const unsigned width = (state >> 2) & 7;
        const bool compact = (state & 0x20) != 0;
        const bool ascii = (state & 0x40) != 0;
        if (width != 1 && width != 2 && width != 4) throw Damaged{};

        auto data =
            object + (compact && ascii ? layout_.text.ascii_data : layout_.text.compact_data);
        if (!compact) data = get(data);
        const auto length = std::min(get(object + PythonLayout::text_length), max_text_length);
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

    Memory& memory_;
    const PythonLayout& layout_;
};

Stack unsupported(const std::string& which) {
    return {.note = fmt::format("native frames only: {} is not supported (only CPython {})", which,
                                supported_pythons)};
}

class CPython final : public Runtime {
public:
    // Extension modules need these symbols, so stripping keeps them.
    explicit CPython(const Symbols& symbols)
        : runtime_(symbols.address_of("_PyRuntime")),
          version_(symbols.address_of("Py_Version")),
          at_least_3_10_(symbols.address_of("Py_NewRef").has_value()) {}

    bool owns_function(std::string_view name) const override {
        return name.starts_with("Py") || name.starts_with("_Py");
    }

    bool was_released(Memory& /*memory*/, Address /*bias*/) const override { return true; }

    Stack stack(Memory& memory, Address bias, const machine::Thread& thread,
                std::size_t max_depth) const override {
        if (!runtime_ || !at_least_3_10_) return unsupported("a Python older than 3.10");
        int major = 3;
        int minor = 10;
        if (version_) {
            const auto version = memory.get<std::uint32_t>(*version_ + bias).value_or(0);
            major = static_cast<int>(version >> 24);
            minor = static_cast<int>((version >> 16) & 0xff);
        }
        const auto layout = major == 3 ? python_layout(minor) : std::nullopt;
        if (!layout) return unsupported(fmt::format("Python {}.{}", major, minor));

        const auto runtime = *runtime_ + bias;
        if (const auto flag = layout->runtime.free_threaded;
            flag && memory.get(runtime + *flag) != 0) {
            return {.note = "native frames only: free-threaded Python is not supported"};
        }
        return Reader(memory, *layout).stack(runtime, thread.pointer, max_depth);
    }

private:
    std::optional<Address> runtime_;  // From 3.7 on.
    std::optional<Address> version_;  // From 3.11 on.
    bool at_least_3_10_;
};

bool is_python_name(std::string_view name) {
    if (name.starts_with("libpython2") || name.starts_with("libpython3")) return true;
    return name == "python" || name.starts_with("python2") || name.starts_with("python3");
}

std::unique_ptr<Runtime> find_python(const Symbols& symbols) {
    return symbols.address_of("PyEval_EvalCode") ? std::make_unique<CPython>(symbols) : nullptr;
}

}  // namespace

const RuntimeKind cpython{is_python_name, find_python};

}  // namespace faultrun::stacks
