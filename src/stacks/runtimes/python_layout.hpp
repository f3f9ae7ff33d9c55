// Where CPython keeps things, for each supported version on 64-bit Linux.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace faultrun::stacks {

/// Offsets in bytes, named after the fields in CPython's headers.
struct PythonLayout {
    int minor;

    struct {  // _PyRuntimeState
        int interpreters_head;
        /// debug_offsets.free_threaded. In such a build every object has another layout.
        std::optional<int> free_threaded;
    } runtime;

    struct {  // PyInterpreterState
        int next;
        int threads_head;
    } interpreter;

    struct {  // PyThreadState
        int next;
        int thread_id;
        /// frame, cframe or current_frame.
        int frame;
        /// _PyCFrame.current_frame, where a _PyCFrame stands in between.
        std::optional<int> current_frame;
    } thread;

    struct {  // _PyInterpreterFrame, or PyFrameObject in 3.10
        int previous;
        int code;
        /// prev_instr or instr_ptr, which are pointers, or 3.10's f_lasti, which is an index.
        int instruction;
        std::optional<int> owner;
    } frame;

    struct {  // PyCodeObject
        int filename;
        int name;
        int firstlineno;
        int linetable;
        /// These two are unused in 3.10.
        int firsttraceable;
        int code_adaptive;
    } code;

    struct {  // sizeof(PyASCIIObject) and sizeof(PyCompactUnicodeObject)
        int ascii_data;
        int compact_data;
    } text;

    // The same in every supported version.
    static constexpr int ob_type = 8;
    static constexpr int ob_size = 16;
    static constexpr int tp_name = 24;
    static constexpr int ob_sval = 32;
    static constexpr int text_length = 16;
    static constexpr int text_state = 32;
    static constexpr char owned_by_generator = 1;
    static constexpr char owned_by_c_stack = 3;
    static constexpr int code_unit = 2;
};

/// The layout of Python 3.`minor`, if that is supported.
std::optional<PythonLayout> python_layout(int minor);

/// For messages.
inline constexpr const char* supported_pythons = "3.10 to 3.13";

/// The line of the instruction with this index, counted in code units, in Python 3.`minor`. It is
/// 0 if the instruction has no line or the table is damaged.
int python_line(int minor, std::string_view table, int first_line, std::int64_t instruction);

}  // namespace faultrun::stacks
