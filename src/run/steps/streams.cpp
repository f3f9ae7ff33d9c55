#include "run/steps/streams.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "sys/files.hpp"
#include "trace/core/proc.hpp"
#include "trace/decode/buffers.hpp"

namespace faultrun::run {

namespace {

namespace fs = std::filesystem;

constexpr std::size_t piece_size = 65536;

trace::Target describe(const sys::Fd& fd) {
    return trace::describe_path(trace::proc::fd_path(::getpid(), fd.get()));
}

sys::Fd duplicate(int fd) {
    sys::Fd copy(::fcntl(fd, F_DUPFD_CLOEXEC, 3));
    if (!copy) sys::throw_errno("cannot duplicate a descriptor");
    return copy;
}

// Opening a FIFO waits for its other end, which may never come.
sys::Fd open_stream(const fs::path& file, int flags) {
    constexpr unsigned patience_seconds = 10;
    struct sigaction wake {};
    wake.sa_handler = [](int) {};
    ::sigaction(SIGALRM, &wake, nullptr);
    ::alarm(patience_seconds);
    sys::Fd fd(::open(file.c_str(), flags | O_CLOEXEC, 0666));
    const int error = errno;
    ::alarm(0);
    if (fd) return fd;
    if (error == EINTR)
        throw std::runtime_error("nothing opened the other end of " + file.filename().native() +
                                 ": start that in `setup`");
    throw std::system_error(error, std::generic_category(), "cannot open " + file.native());
}

// A file is made or emptied only in the run directory, whatever links have been put there.
sys::Fd open_output(const fs::path& directory, const fs::path& name) {
    const fs::path file = directory / name;
    std::error_code error;
    if (fs::is_character_file(file, error) || fs::is_fifo(file, error))
        return open_stream(file, O_WRONLY | O_NOCTTY);
    // The caller's own stream, which happens to go to a file.
    if (name == "/dev/stdout" || name == "/dev/stderr")
        return duplicate(name == "/dev/stdout" ? STDOUT_FILENO : STDERR_FILENO);
    const fs::path real = fs::weakly_canonical(file, error);
    if (error || !sys::is_beneath(real, directory) || fs::is_symlink(real, error)) {
        throw std::runtime_error("cannot send output to " + name.native() +
                                 ": it leads out of the run directory, and not to a device");
    }
    fs::create_directories(real.parent_path());
    return open_stream(real, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW);
}

sys::Fd open_input(const model::Scenario& scenario, const fs::path& directory) {
    if (scenario.callers_streams) return duplicate(STDIN_FILENO);
    if (scenario.stdin_file.empty()) return sys::open_file("/dev/null", O_RDONLY);
    for (const fs::path& base : {directory, fs::path(scenario.directory)}) {
        const fs::path file = base / scenario.stdin_file;
        if (fs::exists(file)) return open_stream(file, O_RDONLY);
    }
    throw std::runtime_error("cannot find the stdin file '" + scenario.stdin_file +
                             "' in the run directory or beside the scenario");
}

}  // namespace

Streams::Streams(const model::Scenario& scenario, const fs::path& directory,
                 const fs::path& capture_folder)
    : input_(open_input(scenario, directory)) {
    const std::array files{fs::path(scenario.stdout_file).lexically_normal(),
                           fs::path(scenario.stderr_file).lexically_normal()};
    for (int i = 0; i < 2; ++i) {
        Output& output = outputs_.at(i);
        const auto stream = static_cast<model::Stream>(i + 1);
        output.capture.emplace(capture_folder, stream);
        output.unread = LineBuffer(capture_folder / "backlog");
        if (scenario.callers_streams) {
            output.given = duplicate(i + 1);
        } else if (files.at(i).empty()) {
            sys::Pipe pipe = sys::make_pipe();
            sys::set_nonblocking(pipe.read.get());
            output.given = std::move(pipe.write);
            output.source = std::move(pipe.read);
            output.drained = true;
        } else {
            // As with 2>&1, the two share a position and do not write over each other.
            const bool shared = i == 1 && files[0] == files[1];
            output.given =
                shared ? duplicate(outputs_[0].given.get()) : open_output(directory, files.at(i));
            if (files.at(i).is_relative() &&
                describe(output.given).type == trace::Target::Type::regular) {
                output.source = sys::open_file(directory / files.at(i), O_RDONLY);
            }
        }
    }
}

trace::GivenStreams Streams::given() const {
    return {{{input_.get(), false},
             {outputs_[0].given.get(), outputs_[0].drained},
             {outputs_[1].given.get(), outputs_[1].drained}}};
}

void Streams::give_to(const sys::User& user) const {
    for (const Output& output : outputs_) {
        if (output.source && ::fchown(output.given.get(), user.uid, user.gid) < 0)
            sys::throw_errno("cannot give the program's output to the user");
    }
}

void Streams::hand_over(trace::Tracer& tracer) {
    input_.reset();
    for (Output& output : outputs_) {
        output.given.reset();
        if (!output.drained) continue;
        tracer.on_readable(output.source.get(), [this, &output] { return pump(output); });
    }
}

// Moves one piece. Returns false at the end of the stream.
bool Streams::pump(Output& output) const {
    std::array<char, piece_size> piece;
    const auto count = ::read(output.source.get(), piece.data(), piece.size());
    if (count <= 0) return count < 0 && errno == EAGAIN;
    const std::string_view bytes(piece.data(), count);
    output.moved += bytes.size();
    if (output.drained) output.capture->add(bytes);
    if (keeps_lines_) output.unread.add(bytes);
    return true;
}

// Only what is there now, since a writer may never pause.
void Streams::pump_all(Output& output) const {
    int ready = 0;
    if (!output.source || ::ioctl(output.source.get(), FIONREAD, &ready) < 0) return;
    while (ready > 0 && pump(output)) ready -= static_cast<int>(piece_size);
}

std::uint64_t Streams::printed_bytes() const {
    const Output& output = outputs_[0];
    struct stat file {};
    if (!output.drained) return ::fstat(output.source.get(), &file) == 0 ? file.st_size : 0;
    int unread = 0;
    ::ioctl(output.source.get(), FIONREAD, &unread);
    return output.moved + unread;
}

void Streams::stop_draining(trace::Tracer& tracer, trace::FileId pipe) {
    for (Output& output : outputs_) {
        if (!output.drained || !output.source || describe(output.source).id != pipe) continue;
        pump_all(output);
        tracer.on_readable(output.source.get(), nullptr);
        output.source.reset();
    }
}

void Streams::finish() {
    keeps_lines_ = false;
    for (Output& output : outputs_) {
        if (output.drained) {
            pump_all(output);
        } else if (output.source) {
            output.capture->add_file(output.source.get());
        }
        output.capture->finish();
    }
}

void Streams::read_lines(const trace::Call& call, long result,
                         const std::function<void(std::string_view)>& take) {
    Output& output = outputs_.at(*call.target()->stream == STDERR_FILENO ? 1 : 0);
    if (output.source) {
        pump_all(output);
    } else {
        trace::read_written(call, trace::moved_bytes(call, result),
                            [&](std::string_view piece) { output.unread.add(piece); });
    }
    output.unread.take_lines(take);
}

}  // namespace faultrun::run
