// Where CPython keeps things on 64-bit Linux.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace faultrun::stacks {

/// Offsets in bytes, named after the fields in CPython's headers.
struct PythonLayout {
    int minor;
    bool free_threaded = false;

    struct {  // _PyRuntimeState
        int interpreters_head;
    } runtime;

    struct {  // PyInterpreterState
        int next;
        int threads_head;
    } interpreter;

    struct {  // PyThreadState
        int next;
        /// thread_id is one of the words from the first of these to the second.
        int first_thread_id;
        int last_thread_id;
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
        int localsplus;
        /// f_stackdepth or stacktop, which are indexes, or from 3.14 on stackpointer.
        int stack_top;
        /// Unused from 3.14 on.
        int globals;
        /// Which thread's copy of the bytecode the frame runs.
        std::optional<int> tlbc_index;
    } frame;

    struct {  // PyCodeObject
        int filename;
        int name;
        int firstlineno;
        int linetable;
        /// These two are unused in 3.10.
        int firsttraceable;
        int code_adaptive;
        int tlbc;
    } code;

    struct {  // PyGenObject, which coroutines and asynchronous generators share
        /// gi_iframe, or in 3.10 gi_frame, which is a pointer. It is 0 if it is not known.
        int frame;
        /// In 3.10 it is in the frame.
        int frame_state;
    } generator;

    struct {  // PyUnicodeObject
        /// sizeof(PyASCIIObject) and sizeof(PyCompactUnicodeObject)
        int ascii_data;
        int compact_data;
        int length = 16;
        int state = 32;
    } text;

    struct {
        /// sizeof(PyObject), and so where ob_size or a type's own first field is.
        int header = 16;
        int ob_type = 8;
        int tp_name = 24;
        int ob_sval = 32;
    } object;

    static constexpr char owned_by_generator = 1;
    /// This and higher owners mark frames that run no Python code.
    static constexpr char owned_by_interpreter = 3;
    static constexpr int code_unit = 2;
};

/// The layout of Python 3.`minor`, if it is one of those that publish none and is supported.
std::optional<PythonLayout> python_layout(int minor);

/// How many words from the start of _PyRuntime are enough for the function below.
inline constexpr std::size_t published_words = 250;

/// The layout that Python has published since 3.13 in _Py_DebugOffsets, which are these words.
/// Nothing if they do not have the expected form.
std::optional<PythonLayout> published_python_layout(std::span<const std::uint64_t> words);

/// The line of the instruction with this index, counted in code units, in Python 3.`minor`. It is
/// 0 if the instruction has no line or the table is damaged.
int python_line(int minor, std::string_view table, int first_line, std::int64_t instruction);

/// How many code units a line table of 3.11 or later covers.
std::int64_t python_code_units(std::string_view table);

}  // namespace faultrun::stacks
