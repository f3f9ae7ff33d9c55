// The reads and writes that the kernel never cuts short.
#pragma once

#include <map>

#include "faults/engine/trace_types.hpp"

namespace faultrun::faults {

class WholeTransfers {
public:
    explicit WholeTransfers(World& world) : world_(world) {}

    /// Whether the stopped call moves all that it can or nothing.
    bool includes(const Call& call);

private:
    bool is_whole_on(const Call& call, const Target& target);
    bool is_whole_on_pipe(const Call& call, const Target& pipe);
    bool has_packet_writer(const Target& pipe);

    World& world_;
    std::map<FileId, bool> packet_writers_;
};

}  // namespace faultrun::faults
