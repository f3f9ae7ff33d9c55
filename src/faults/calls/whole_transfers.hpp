// The reads and writes that the kernel never cuts short.
#pragma once

#include <map>

#include "trace/core/world.hpp"
#include "trace/decode/call.hpp"

namespace faultrun::faults {

class WholeTransfers {
public:
    explicit WholeTransfers(trace::World& world) : world_(world) {}

    /// Whether the stopped call moves all that it can or nothing.
    bool includes(const trace::Call& call);

private:
    bool is_whole_on(const trace::Call& call, const trace::Target& target);
    bool is_whole_on_pipe(const trace::Call& call, const trace::Target& pipe);
    bool has_packet_writer(const trace::Target& pipe);

    trace::World& world_;
    std::map<trace::FileId, bool> packet_writers_;
};

}  // namespace faultrun::faults
