#include <fcntl.h>
#include <sys/stat.h>

#include <cstdio>
#include <ctime>
#include <stdexcept>
#include <system_error>

#include "components/background.hpp"
#include "components/pool/frames.hpp"
#include "faultrun/components/pool.hpp"
#include "sys/fd.hpp"

namespace faultrun::components {
namespace {

using namespace detail;

void adopt_pipe(int fd) {
    struct stat status {};
    if (::fstat(fd, &status) < 0 || !S_ISFIFO(status.st_mode)) {
        throw std::runtime_error("descriptors 3 and 4 are not a pool's pipes");
    }
    // A program that the handler starts must not keep them open after this one has died.
    ::fcntl(fd, F_SETFD, FD_CLOEXEC);
}

std::string answer(const std::function<std::string(std::string_view)>& handler, const Frame& job) {
    try {
        const auto value = handler(job.body);
        if (value.size() > max_message_bytes) throw std::length_error("the result is over 1 GiB");
        return encode_frame(FrameKind::result, job.id, value);
    } catch (const std::exception& error) {
        const auto text = std::string_view(error.what()).substr(0, max_message_bytes);
        return encode_frame(FrameKind::error, job.id, text);
    } catch (...) {
        return encode_frame(FrameKind::error, job.id, "the handler threw an unknown exception");
    }
}

/// Returns false on EPIPE. SIGPIPE is blocked and consumed, so its disposition need not change.
bool send(std::string_view frame) {
    sigset_t sigpipe;
    ::sigemptyset(&sigpipe);
    ::sigaddset(&sigpipe, SIGPIPE);
    const SignalBlock block(sigpipe);
    try {
        sys::write_all(worker_results_fd, frame, "a result");
        return true;
    } catch (const std::system_error& error) {
        if (error.code() != std::errc::broken_pipe) throw;
        const timespec no_wait{};
        ::sigtimedwait(&sigpipe, nullptr, &no_wait);
        return false;
    }
}

}  // namespace

int serve(const std::function<std::string(std::string_view job)>& handler) {
    try {
        adopt_pipe(worker_jobs_fd);
        adopt_pipe(worker_results_fd);
        FrameReader jobs;
        while (jobs.fill(worker_jobs_fd) == FrameReader::Fill::got_bytes) {
            while (const auto job = jobs.next()) {
                if (!send(answer(handler, *job))) return 0;
            }
        }
        return 0;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "pool worker: %s\n", error.what());
        return 1;
    }
}

}  // namespace faultrun::components
