// Where a program makes calls that could fail, as plain values.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/frame.hpp"
#include "sys/syscalls.hpp"
#include "sys/time.hpp"

namespace faultrun::inline model {

/// The calls of one family, from one stack, on one target.
struct CallSite {
    enum class Kind : std::uint8_t { none, file, directory, device, pipe, socket, other };
    /// Where a pipe or socket leads: out of the program, to another of its processes, or back to
    /// the same one.
    enum class Reach : std::uint8_t { outside, inside, same_process };

    sys::Family family = sys::Family::none;
    std::string syscall;
    std::string process;  ///< "1", "1.*", "1.*.*"
    std::string program;
    std::string started_as;
    bool main_thread = true;  ///< It is true for all threads where `has_goroutines`.
    /// The process moves its work from thread to thread, as Go's runtime does.
    bool has_goroutines = false;
    bool run_by_shell = false;  ///< The process is a shell, or the child of one.
    /// A Java virtual machine made the call for ends of its own, whichever Java code it was
    /// running.
    bool by_jvm = false;
    Stack stack;
    std::uint64_t code = 0;  ///< A hash of the stack.

    Kind kind = Kind::none;
    int stream = -1;
    /// A glob on the path, relative if it is in the run directory; or a socket's peer.
    /// A port of the scenario's stays ${NAME}.
    std::string target;
    /// For a server's listener and the connections that it accepted: its address. They have no
    /// `target`, since their peers' ports vary.
    std::string local;
    /// The folder that could be a file system of its own beneath the file, if there is one.
    std::string mount;
    Reach reach = Reach::outside;
    bool parent_reads = false;  ///< The caller's parent reads this pipe or socket.
    bool blocking = false;
    bool changes = false;   ///< It writes, or opens for writing.
    bool replaces = false;  ///< The program overwrites or renames the file.
    /// The calls move nothing: reads at a file's end, opens of what is not there and a
    /// `connect` that fails anyway. Or they move datagrams, which no fault of explore's fits.
    bool idle = false;

    /// Bit N-1 is signal N. Those that the thread would run a handler for, and the ones among them
    /// without SA_RESTART.
    std::uint64_t handled = 0;
    std::uint64_t interrupting = 0;

    std::uint64_t count = 0;
    std::uint64_t largest = 0;     ///< The most bytes that one call moved, on a pipe or socket.
    std::uint64_t last_bytes = 0;  ///< The size of the last write.
    Duration waited{};
    bool after_fault = false;  ///< Its first call came after a fault had fired.
};

struct CallSites {
    std::vector<CallSite> sites;
    /// The site of each call, in the order in which the calls started.
    std::vector<std::uint32_t> calls;
    bool overflowed = false;
    /// The signals that its processes send one another, as in CallSite::handled.
    std::uint64_t own_signals = 0;
};

/// A file that the program made, changed or removed.
struct Output {
    std::string path;  ///< Relative to the run directory. Empty for the drained stdout.
    std::uint64_t bytes = 0;
    std::uint64_t lines = 0;
    bool is_text = true;
    std::string hash;
    std::uint32_t cksum = 0;  ///< What the command `cksum` prints first.
    bool existed = false;     ///< It was there before the program started.
    bool removed = false;     ///< It is gone, and `bytes` is the size that it had.
    /// Sorted hashes of the lines, without the times in them. Empty if there are too many lines.
    std::vector<std::uint32_t> line_hashes;
};

/// What a run is to record besides its observation.
struct Probe {
    bool sites = false;
    bool system_files = false;  ///< Also the sites that only read the system's files.
    bool outputs = false;
    Duration time_for_states = forever;  ///< Of a power cut. The rest stay untested.
    bool needs_fault = false;  ///< The run ends with the program if no fault has fired by then.
    /// After a fault, a program that is quiet for so long is taken to be at its timeout.
    Duration quiet_limit = forever;
    bool usage = false;
};

}  // namespace faultrun::inline model
