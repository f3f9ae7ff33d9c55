// A thread's stack as plain values.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace faultrun::inline model {

enum class Language : std::uint8_t { native, python, javascript, java };

/// One call. What is not known is empty or 0. The texts come from the program and may hold any
/// bytes.
struct Frame {
    /// Demangled, without parameters or return type.
    std::string function;
    std::string file;
    int line = 0;
    /// The base name of the executable or library. Empty unless the frame is native, and for
    /// generated code.
    std::string module;
    /// The address inside the module, as addr2line takes it. ASLR does not change it.
    std::uint64_t offset = 0;
    Language language = Language::native;
    /// Part of a language's runtime or standard library, rather than of the program. Signatures
    /// depend on which native frames have it, so that must not change.
    bool runtime = false;
    /// Not the user's code, for a reason that its names do not show: it came from a jar, say.
    bool library = false;
    /// The address inside its symbol, which a new build changes only if the function has changed.
    std::uint64_t symbol_offset = 0;

    bool is_native() const { return language == Language::native; }
    bool is_python() const { return language == Language::python; }
    /// In the Java virtual machine or its launcher.
    bool is_jvm() const { return module == "libjvm.so" || module == "libjli.so"; }
    bool operator==(const Frame&) const = default;
};

struct Stack {
    /// Innermost first.
    std::vector<Frame> frames;
    /// Why frames are missing, or why native frames stand in for a language's. Usually empty.
    std::string note;
    /// What the first release saw of this stack, if that is not `frames`. Signatures are made from
    /// it, so that stored reports replay.
    std::vector<Frame> released_frames;
    /// The test that pytest was running, as in "tests/test_store.py::test_save". Usually empty.
    std::string test;
};

/// Whether a source file is in a folder where libraries are installed.
bool is_library_file(std::string_view path);
/// Whether a Python file is the few lines that call the package which does a command's work.
bool is_installed_command(std::string_view path);
/// Whether a frame is a runtime's or an installed library's, and so not the user's code.
bool is_library(const Frame& frame);

/// The innermost line of the user's code. Failing that, the first frame that is not `runtime`,
/// else the first above the runtime's lowest layer, else the first, else null.
const Frame* leading_frame(const Stack& stack);

bool has_function(const Stack& stack, std::string_view name);
inline constexpr std::string_view java_class_loading = "java.lang.ClassLoader.loadClass";
/// The outermost frame of every goroutine.
inline constexpr std::string_view goroutine_end = "runtime.goexit";

/// The stack of a library's goroutine may go on with the frames of the goroutine that it works for.
/// These are the thread's alone, which selectors match.
std::span<const Frame> thread_frames(const Stack& stack);

/// A worker of Python's multiprocessing still has the frames of the parent that forked it. These
/// are the others.
std::span<const Frame> frames_since_fork(const Stack& stack);
/// The frames of the user's code, and not of a runtime or an installed library, innermost first.
std::vector<const Frame*> own_frames(const Stack& stack);
/// The first of them, or null.
const Frame* own_frame(const Stack& stack);

/// One short printable line: "writer.py:40 write", "write_all (libfoo.so+0x1234)" or
/// "libfoo.so+0x1234", by how much is known.
std::string describe(const Frame& frame);

}  // namespace faultrun::inline model
