// What V8 knows of a function: its name, its script, its bytecode and the variables it captures.
#pragma once

#include <map>
#include <tuple>

#include "model/frame.hpp"
#include "stacks/runtimes/node/heap.hpp"

namespace faultrun::stacks::node {

/// Where the lines of each script begin. V8 works that out only for a stack trace of its own, and
/// a bundle can have megabytes, so this outlives a stop.
class LineCache {
public:
    /// Counted from 1, or 0 if the script's text cannot be read.
    int line_at(const Heap& heap, Value script, const std::string& name, int offset);

private:
    /// The text's address and length, and the script's id and name.
    using Key = std::tuple<Value, std::uint32_t, Value, std::string>;
    std::map<Key, std::vector<int>> starts_;
    std::size_t size_ = 0;
};

/// `shared` is the part of a function that all of its closures share.
class Functions {
public:
    Functions(const Heap& heap, LineCache& lines) : heap_(heap), lines_(lines) {}

    const Heap& heap() const { return heap_; }

    Value shared_of(Value function) const;
    /// False for a function that is built into V8, or written in C++.
    bool has_script(Value shared) const { return script_of(shared) != 0; }
    /// 0 if the function has not been compiled.
    Value bytecode_of(Value shared) const;

    /// At an offset in the script. A negative one gives no line.
    Frame frame_at(Value shared, int offset) const;
    Frame frame_at_bytecode(Value shared, Value bytecode, std::int64_t bytecode_offset) const;
    /// The same for an offset as frames and generators store it.
    Frame frame_at_saved(Value shared, Value bytecode, std::int64_t saved_offset) const;
    Frame frame_at_start(Value shared) const;

    /// The variables of the functions around a closure, innermost first. Those of the whole module
    /// are left out.
    std::vector<Named> captured(Value function) const;

private:
    struct Scope;
    Scope scope_of(Value info) const;
    Value script_of(Value shared) const;
    std::string name_of(Value shared) const;

    const Heap& heap_;
    LineCache& lines_;
};

}  // namespace faultrun::stacks::node
