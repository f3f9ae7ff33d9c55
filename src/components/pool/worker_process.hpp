// One worker process, as its pool sees it.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "components/pool/frames.hpp"
#include "sys/fd.hpp"
#include "sys/time.hpp"

namespace faultrun::components::detail {

/// Returns the absolute path of an executable. Throws std::invalid_argument if there is none.
std::string find_program(const std::string& name);

class WorkerProcess {
public:
    /// Does not wait for the exec, whose failure arrives as a frame. The kernel kills the worker
    /// when the calling *thread* ends. Throws std::system_error.
    explicit WorkerProcess(const std::vector<std::string>& command);
    WorkerProcess(const WorkerProcess&) = delete;
    WorkerProcess& operator=(const WorkerProcess&) = delete;
    ~WorkerProcess() { end(Clock::now()); }

    /// Sets the frame that `send_more` writes.
    void send(std::string frame);
    /// `send_more` and `receive` never block. They throw if the pipe is broken.
    void send_more();
    std::optional<Frame> receive();

    /// These return descriptors for poll, which ignores -1.
    int fd_to_write() const { return unsent_.size() > sent_ ? jobs_.get() : -1; }
    int fd_to_read() const { return results_.get(); }

    bool has_ended() const;
    /// Closes the pipes, which tells `serve` to return.
    void close_pipes();
    /// Waits until `deadline` for the worker to exit, kills its process group, and reaps it.
    /// Returns a description of its exit, or an empty string if it had to be killed.
    std::string end(Time deadline);

private:
    bool wait_until(Time deadline) const;

    pid_t pid_ = -1;
    sys::Fd jobs_;
    sys::Fd results_;
    std::string unsent_;
    std::size_t sent_ = 0;
    FrameReader reader_;
};

}  // namespace faultrun::components::detail
