// From a call's arguments to the files, pipes and sockets that it acts on.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "trace/decode/aliases.hpp"
#include "trace/decode/call.hpp"
#include "trace/decode/target_cache.hpp"

namespace faultrun::trace {

/// A stream that the program is given.
struct GivenStream {
    int fd = -1;  ///< In the tracer. The program gets it as 0, 1 or 2.
    bool drained = false;
};
using GivenStreams = std::array<GivenStream, 3>;

/// Describes the object at a path, following links, without waiting on its file system.
Target describe_path(const std::string& path);

/// Asks the kernel about each descriptor, but for the busy ones in its TargetCache.
class Decoder {
public:
    /// These give the bytes of getpeername and getsockname for a descriptor of a process, or "".
    using AskName = std::function<std::string(pid_t pid, int fd)>;
    Decoder(const GivenStreams& streams, AskName ask_peer, AskName ask_local);

    std::vector<Target> targets(const Call& call);
    std::optional<Target> descriptor(const Caller& caller, int fd);
    /// Whether a descriptor for this object can count as the stream, under any number.
    bool is_stream(FileId id, int stream) const {
        return streams_.at(stream).id == id && !streams_.at(stream).only_by_number;
    }
    void name_socket(FileId socket, const std::string& peer, const std::string& local) {
        peers_[socket] = peer;
        locals_[socket] = local;
    }
    /// It is consulted for each call, and filled by whoever can keep it true.
    TargetCache& cache() { return cache_; }
    Aliases& aliases() { return aliases_; }

private:
    struct Stream {
        FileId id;
        bool drained = false;
        bool only_by_number = false;
    };

    std::optional<Target> path_target(const Call& call, const sys::PathArg& arg);
    void add_indirect_targets(const Call& call, std::vector<Target>& found);
    std::string local_address(const Caller& caller, int fd, FileId socket);
    void name_addressee(const Call& call, Target& socket);
    void mark_stream(Target& target) const;

    std::array<Stream, 3> streams_;
    AskName ask_peer_;
    AskName ask_local_;
    TargetCache cache_;
    Aliases aliases_;
    std::map<FileId, std::string> peers_;
    std::map<FileId, std::string> locals_;
};

/// The descriptors that a poll, select or epoll call waits on.
std::vector<int> awaited_descriptors(const Call& call);

}  // namespace faultrun::trace
