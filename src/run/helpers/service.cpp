#include "run/helpers/service.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "run/batch/observation_codec.hpp"
#include "run/helpers/port_lease.hpp"
#include "run/helpers/readiness.hpp"
#include "run/helpers/service_keeper.hpp"
#include "run/steps/untraced.hpp"
#include "sys/interrupts.hpp"

namespace faultrun::run {

RunningService::RunningService(const Scenario& scenario, const Service& service, ShellSetting shell,
                               const Channel* to_tracer)
    : service_(service), shell_(std::move(shell)) {
    Scenario as_program = scenario;
    as_program.run = service.run;
    std::erase_if(as_program.matrix, [&](const auto& variable) {
        return std::ranges::count(service.env, variable.first, &Variables::value_type::first) > 0;
    });
    as_program.env.insert(as_program.env.end(), service.env.begin(), service.env.end());
    if (!service.user.empty()) as_program.user = service.user;
    try {
        const Command command = command_of(as_program, shell_.directory);
        shell_.environment = shell_environment(as_program, shell_.directory);
        shell_.user = command.user;
        if (const std::string& port = service.ready.port; !port.empty() && is_listening(port))
            throw std::runtime_error(port_is_taken(port));
        keeper_.emplace([&] {
            return encode(
                keep_service(service, command, shell_.directory, inbox_, outbox_, to_tracer));
        });
    } catch (const std::runtime_error& failure) {
        throw std::runtime_error(
            fmt::format("the service '{}' cannot start: {}", name(), failure.what()));
    }
    inbox_.leave_reading();
}

void RunningService::take_result(const std::string& bytes) {
    Observation result = decode(bytes);
    record_ = std::move(result.services.at(0));
    if (result.error.empty()) return;
    error_ =
        with_output(fmt::format("the service '{}' {}", name(), result.error), record_->printed.out);
}

void RunningService::check_alive() {
    if (const auto bytes = record_ ? std::nullopt : keeper_->poll()) take_result(*bytes);
    if (record_) throw std::runtime_error(error_);
}

void RunningService::await_ready(Duration limit) {
    const Time deadline = Clock::now() + limit;
    inbox_.send({Message::Kind::report_ready});
    ReadyCheck check(service_.ready, shell_, inbox_);
    const sys::Interrupts interrupts;
    while (!outbox_.receive()) {
        check_alive();
        if (Clock::now() >= deadline) {
            stop(error_);
            const std::string what = fmt::format("the service '{}' was not ready after {}: {}",
                                                 name(), duration_text(limit), check.unmet());
            throw std::runtime_error(with_output(what, record_->printed.out));
        }
        std::vector<pollfd> fds{{outbox_.fd(), POLLIN, 0}};
        interrupts.wait(fds, std::min(deadline, check.ask(deadline)));
    }
}

HelperRecord RunningService::stop(std::string& error) {
    if (!record_ && keeper_->pid() > 0) {
        inbox_.send({Message::Kind::stop});
        take_result(keeper_->wait());
    }
    if (error.empty()) error = error_;
    return record_.value_or(HelperRecord{name()});
}

}  // namespace faultrun::run
