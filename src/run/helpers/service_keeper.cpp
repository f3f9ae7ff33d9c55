#include "run/helpers/service_keeper.hpp"

#include <re2/re2.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <set>

#include "run/helpers/port_lease.hpp"
#include "run/helpers/process_tree.hpp"
#include "run/steps/subreaper.hpp"
#include "run/steps/untraced.hpp"
#include "sys/interrupts.hpp"
#include "trace/core/proc.hpp"

namespace faultrun::run {

namespace {

using namespace std::chrono_literals;

constexpr Duration time_to_end = 5s;
constexpr Duration between_polls = 10ms;
constexpr std::size_t service_end_bytes = 256 << 10;
constexpr std::size_t longest_line = 64 << 10;

//   starting --> running --signal--> down --revive--> reviving --its end--> starting
//                   ^-- SIGCONT, or it outlives the signal --'
// `stop` leads from any of these to stopping.
class ServiceKeeper {
public:
    ServiceKeeper(const Service& service, const Command& command, std::filesystem::path directory)
        : service_(service), command_(command), directory_(std::move(directory)) {}

    Observation run(const Channel& inbox, const Channel& outbox, const Channel* to_tracer) {
        for (start(); error_.empty() && (state_ != State::stopping || is_alive_);) {
            std::vector<pollfd> fds{{inbox.fd(), POLLIN, 0}, {drain_.fd(), POLLIN, 0}};
            const bool polls = state_ != State::running && is_alive_;
            interrupts_.wait(fds, polls ? Clock::now() + between_polls : Time::max());
            reap();
            drain_.pump([this](std::string_view piece) { read_lines(piece); });
            while (const auto message = error_.empty() ? inbox.receive() : std::nullopt)
                obey(*message);
            if (error_.empty()) advance();
            if (state_ == State::running && std::exchange(is_awaited_, false))
                outbox.send({Message::Kind::ready});
            if (is_settled() && std::exchange(is_watched_, false) && to_tracer != nullptr)
                to_tracer->send({Message::Kind::settled, is_suspended() ? ::getpid() : 0});
        }
        record_.printed.out = drain_.ends().text();
        return {.error = error_, .services = {record_}};
    }

private:
    enum class State : std::uint8_t { starting, running, down, reviving, stopping };
    using Event = HelperEvent::Kind;

    bool is_suspended() const {
        return signal_ == SIGSTOP || signal_ == SIGTSTP || signal_ == SIGTTIN || signal_ == SIGTTOU;
    }

    // Nobody asks a `ready` check while the program runs, so such a start is given a fixed time.
    bool is_settled() const {
        const bool is_overdue = Clock::now() >= signal_time_ + time_to_end;
        if (state_ == State::down) return !is_alive_ || is_suspended() || is_overdue;
        if (state_ == State::starting && !service_.ready.check.empty())
            return Clock::now() >= Time(record_.events.back().time) + time_to_end;
        return state_ == State::running;
    }

    void add(Event kind, int signal = 0) {
        record_.events.push_back(
            {Clock::now().time_since_epoch(), kind, signal, record_.exit.value_or(sys::Exit{})});
    }

    void start() {
        record_.exit.reset();
        line_.clear();
        signal_ = 0;
        may_end_ = false;
        is_alive_ = true;
        add(Event::started);
        state_ = service_.ready.is_given() ? State::starting : State::running;
        main_ = start_untraced(command_, directory_, "/dev/null", drain_.write_end(),
                               drain_.write_end());
    }

    void become_ready() {
        if (state_ != State::starting) return;
        state_ = State::running;
        add(Event::ready);
    }

    void read_lines(std::string_view piece) {
        if (state_ != State::starting || service_.ready.output.empty()) return;
        for (const char c : piece) {
            const bool ends_line = c == '\n' || c == '\r';
            if (!ends_line && line_.size() < longest_line) line_ += c;
            if (ends_line && re2::RE2::PartialMatch(std::exchange(line_, ""), ready_line_))
                return become_ready();
        }
    }

    // A command that succeeds and leaves processes has daemonised. The last of those then gives the
    // status.
    void reap() {
        if (!is_alive_) return;
        int raw = 0;
        pid_t ended = 0;
        while ((ended = ::waitpid(-1, &raw, WNOHANG)) > 0) {
            if (ended != main_ && main_ != 0) continue;
            record_.exit = sys::WaitStatus(raw).exit();
            if (ended == main_) main_ = record_.exit == sys::Exit{} ? 0 : -1;
        }
        if (ended == 0 && (main_ >= 0 || may_end_)) return;
        is_alive_ = false;
        add(Event::ended);
        if (may_end_) return;
        error_ = (state_ == State::starting ? "ended before it was ready: " : "ended by itself: ") +
                 record_.exit.value_or(sys::Exit{}).describe();
    }

    void send(Event why, int signal) {
        if (!is_alive_) return;
        add(why, signal);
        signal_ = signal;
        signal_time_ = Clock::now();
        signalled_.clear();
        if (signal != SIGSTOP && signal != SIGCONT) may_end_ = true;
        if (signal == SIGKILL || signal == SIGSTOP || signal == SIGCONT) signal_descendants(signal);
    }

    // A shell dies of a signal and passes it on to nobody, so its orphans get the signal too.
    void signal_children() {
        if (signal_ == 0 || signal_ == SIGCONT) return;
        for (const pid_t child : trace::proc::children(::getpid())) {
            if (signalled_.insert(child).second) signal_child(child, signal_);
        }
    }

    void obey(const Message& message) {
        using enum Message::Kind;
        if (state_ == State::stopping) return;
        if (message.kind == answered) become_ready();
        if (message.kind == report_ready) is_awaited_ = true;
        if (message.kind == report_settled) is_watched_ = true;
        if (message.kind == revive && state_ == State::down) state_ = State::reviving;
        if (message.kind == signal) {
            was_ready_ = state_ != State::starting;
            state_ = State::down;
            send(Event::signalled, static_cast<int>(message.value));
        }
        if (message.kind == stop) {
            state_ = State::stopping;
            signal_descendants(SIGCONT);
            send(Event::stopped, service_.stop);
        }
    }

    void advance() {
        signal_children();
        const bool is_overdue = signal_ != SIGKILL && Clock::now() >= signal_time_ + time_to_end;
        const bool suspends = is_suspended();
        if (state_ == State::stopping && is_overdue) send(Event::stopped, SIGKILL);
        if (state_ == State::reviving && !is_alive_) start();
        if (state_ == State::reviving && (suspends || is_overdue)) {
            if (suspends) send(Event::signalled, SIGCONT);
            signal_ = 0;
            state_ = was_ready_ ? State::running : State::starting;
        }
        if (const std::string& port = service_.ready.port;
            state_ == State::starting && !port.empty() && is_listening(port))
            become_ready();
    }

    const Service& service_;
    const Command& command_;
    const std::filesystem::path directory_;
    const sys::Interrupts interrupts_;
    const Subreaper subreaper_;
    const re2::RE2 ready_line_{service_.ready.output, re2::RE2::Quiet};
    Drain drain_{service_end_bytes};
    std::string line_;
    HelperRecord record_{service_.name};
    std::string error_;

    State state_ = State::starting;
    pid_t main_ = 0;  ///< 0 once the command has succeeded, and -1 once it has failed.
    bool is_alive_ = false;
    bool may_end_ = false;  ///< It has been sent a signal that may end it.
    bool was_ready_ = false;
    bool is_awaited_ = false;
    bool is_watched_ = false;
    int signal_ = 0;
    Time signal_time_;
    std::set<pid_t> signalled_;
};

}  // namespace

Observation keep_service(const Service& service, const Command& command,
                         const std::filesystem::path& directory, const Channel& inbox,
                         const Channel& outbox, const Channel* to_tracer) try {
    return ServiceKeeper(service, command, directory).run(inbox, outbox, to_tracer);
} catch (const std::runtime_error& failure) {
    return {.error = std::string("cannot start: ") + failure.what(), .services = {{service.name}}};
}

}  // namespace faultrun::run
