// The tracer's side of `ready`, the workload, the checks and `stop`.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "run/observers/recorder.hpp"
#include "run/steps/line_buffer.hpp"

namespace re2 {
class RE2;
}

namespace faultrun::run {

/// Takes a launch through its stages, as the run's own process asks. A program that is no server
/// has only its readiness watched.
class ServerControl final : public Observer {
public:
    ServerControl(LaunchContext& context, faults::Injector& injector, const Recorder& recorder);

    /// Once the program is started.
    void start();
    /// How the program ended.
    std::optional<sys::Exit> exit() const { return exit_; }
    /// Whether a program that can do nothing more would hold the run up. An idle server does not.
    bool awaits_program() const;

    bool needs_output() const { return ready_line_ && !launch_.ready; }
    void output_line(std::string_view line);
    /// Comes before the faults hear of the result.
    void call_returning(const trace::Call& call, long result);

    void add_to(trace::Plan& plan) const override;
    bool call_started(const trace::Call& call) override;
    void process_ended(const trace::Caller& process, sys::Exit exit) override;

private:
    void obey(const Message& message);
    void become_ready();
    void when_settled(Duration patience, const std::function<void()>& then);
    void look_until(Time limit, std::uint64_t switches, const std::function<void()>& then);
    void begin_checks();
    void stop();
    void signal_with_children(const trace::Caller& process);

    faults::Injector& injector_;
    const Recorder& recorder_;
    Launch& launch_ = context_.launch();
    const Scenario& scenario_ = context_.scenario;
    const Wiring& wiring_ = context_.setting.wiring;
    std::shared_ptr<const re2::RE2> ready_line_;
    std::array<LineBuffer, 2> workload_lines_;
    std::optional<sys::Exit> exit_;
    std::optional<Duration> time_left_;  ///< When the checks began.
    bool is_announced_ = false;
    bool workload_is_stuck_ = false;
};

}  // namespace faultrun::run
