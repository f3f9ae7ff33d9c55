#include "components/program/naive_pool.hpp"

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <optional>
#include <stdexcept>

#include "sys/boost_process.hpp"

namespace faultrun::components::program {
namespace {

struct Message {
    std::string kind;
    std::size_t index;
    std::string text;
};

void send(int pipe, const Message& message) {
    const auto line = fmt::format("{} {} {}\n", message.kind, message.index, message.text);
    sys::write_all(pipe, line, "to the pool's pipe");
}

std::optional<Message> receive(int pipe, std::string& unread) {
    while (unread.find('\n') == std::string::npos) {
        std::array<char, 4096> chunk;
        const auto count = TEMP_FAILURE_RETRY(::read(pipe, chunk.data(), chunk.size()));
        if (count < 0) sys::throw_errno("cannot read from the pool's pipe");
        if (count == 0) return std::nullopt;
        unread.append(chunk.data(), count);
    }
    const auto line = unread.substr(0, unread.find('\n'));
    unread.erase(0, line.size() + 1);
    const auto index_at = line.find(' ') + 1;
    return Message{.kind = line.substr(0, index_at - 1),
                   .index = std::stoul(line.substr(index_at)),
                   .text = line.substr(line.find(' ', index_at) + 1)};
}

void reply(const Message& message) {
    try {
        send(STDOUT_FILENO, message);
    } catch (const std::exception& error) {
        send(STDOUT_FILENO, {"error", message.index, error.what()});
    }
}

}  // namespace

NaivePool::NaivePool(const std::vector<std::string>& command, int workers) {
    namespace bp = sys::bp;
    // Errors are wanted as exceptions, here and in the workers, which inherit this.
    std::signal(SIGPIPE, SIG_IGN);
    const std::vector<std::string> arguments(command.begin() + 1, command.end());
    for (int i = 0; i < workers; ++i) {
        auto jobs = sys::make_pipe();
        const auto connect = [&](auto& /*executor*/) {
            ::dup2(jobs.read.get(), STDIN_FILENO);
            ::dup2(results_.write.get(), STDOUT_FILENO);
        };
        bp::child child(bp::exe = command.front(), bp::args = arguments,
                        bp::extend::on_exec_setup = connect);
        workers_.push_back({child.id(), std::move(jobs.write)});
        child.detach();
    }
    results_.write.reset();
}

NaivePool::~NaivePool() {
    for (auto& worker : workers_) worker.jobs.reset();
    for (const auto& worker : workers_) ::waitpid(worker.pid, nullptr, 0);
}

std::vector<std::string> NaivePool::map(const std::vector<std::string>& jobs) {
    for (std::size_t i = 0; i < jobs.size(); ++i) {
        send(workers_[i % workers_.size()].jobs.get(), {"job", i, jobs[i]});
    }
    std::vector<std::string> results(jobs.size());
    for (std::size_t i = 0; i < jobs.size(); ++i) {
        const auto message = receive(results_.read.get(), unread_);
        if (!message) throw std::runtime_error("the pipe of results has ended");
        if (message->kind != "result") throw std::runtime_error("a job failed: " + message->text);
        results.at(message->index) = message->text;
    }
    return results;
}

void naive_serve(const std::function<std::string(const std::string&)>& work) {
    std::string unread;
    std::size_t done = 0;
    for (; const auto job = receive(STDIN_FILENO, unread); ++done) {
        reply({"result", job->index, work(job->text)});
    }
    reply({"goodbye", done, "jobs done"});
}

}  // namespace faultrun::components::program
