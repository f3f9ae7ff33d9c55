#include "run/steps/untraced.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "sys/boost_process.hpp"
#include "sys/interrupts.hpp"
#include "sys/text.hpp"

namespace faultrun::run {

namespace {

constexpr std::size_t head_lines = 10;
constexpr std::size_t tail_lines = 20;
constexpr std::size_t error_end_bytes = 8192;

}  // namespace

pid_t start_untraced(const Command& command, const std::filesystem::path& directory,
                     const std::string& input, int out, int err) {
    namespace bp = sys::bp;
    const sys::Fd in = sys::open_file(input, O_RDONLY);
    if (::chdir(directory.c_str()) < 0) sys::throw_errno("cannot enter " + directory.native());
    // Only its owner may open a pipe again as /dev/stdout.
    for (const int pipe : {out, err}) {
        if (command.user && ::fchown(pipe, command.user->uid, command.user->gid) < 0)
            sys::throw_errno("cannot give a pipe to the user");
    }
    std::vector<char*> argv = sys::c_strings(command.argv);
    std::vector<char*> environment = sys::c_strings(command.environment);
    const auto prepare = [&](auto& executor) {
        executor.cmd_line = argv.data();
        executor.env = environment.data();
        ::setpgid(0, 0);
        ::dup2(in.get(), STDIN_FILENO);
        ::dup2(out, STDOUT_FILENO);
        ::dup2(err, STDERR_FILENO);
        sys::reset_signals();
        if (command.user && !sys::become(*command.user)) {
            executor.set_error({errno, std::system_category()}, "cannot change the user");
            ::_exit(EXIT_FAILURE);
        }
    };
    bp::child child(bp::exe = command.executable, bp::extend::on_exec_setup = prepare);
    child.detach();
    return child.id();
}

void Drain::pump(const std::function<void(std::string_view)>& take) {
    int ready = 0;
    ::ioctl(fd(), FIONREAD, &ready);
    std::array<char, piece_bytes> bytes;
    while (ready > 0) {
        const auto count = ::read(fd(), bytes.data(), bytes.size());
        if (count <= 0) return;
        const std::string_view piece(bytes.data(), count);
        ends_.add(piece);
        if (take) take(piece);
        ready -= static_cast<int>(count);
    }
}

std::string excerpt(const sys::Ends& ends) {
    const std::string_view head = ends.head;
    std::size_t head_end = 0;
    for (std::size_t line = 0; line < head_lines && head_end < head.size(); ++line)
        head_end = std::min(head.find('\n', head_end + 1), head.size());
    const std::string_view rest = ends.left_out > 0 ? ends.tail : head.substr(head_end);
    std::size_t tail_start = rest.find_last_not_of(" \t\r\n") + 1;
    for (std::size_t line = 0; line < tail_lines && tail_start > 0; ++line) {
        const std::size_t at = rest.rfind('\n', tail_start - 1);
        tail_start = at == rest.npos ? 0 : at;
    }
    const std::uint64_t before_rest =
        ends.left_out > 0 ? ends.left_out + head.size() - head_end : 0;
    return sys::Ends{std::string(head.substr(0, head_end)), before_rest + tail_start,
                     std::string(rest.substr(tail_start))}
        .text();
}

std::string with_output(const std::string& what, const std::string& output) {
    sys::EndsKeeper ends(error_end_bytes);
    ends.add(output);
    const std::string lines(sys::trim(excerpt(ends.ends())));
    return lines.empty() ? what + ", and it printed nothing" : what + '\n' + lines;
}

}  // namespace faultrun::run
