#include "run/helpers/readiness.hpp"

#include <fmt/core.h>

namespace faultrun::run {

namespace {

constexpr Duration between_checks = std::chrono::milliseconds(50);

}  // namespace

Time ReadyCheck::ask(Time deadline) {
    if (Clock::now() < due_) return due_;
    shell_.limit = deadline - Clock::now();
    const ShellStep step(ready_.check, shell_);
    if (!step.timed_out()) said_ = step.last_line();
    if (step.succeeded()) answers_.send({Message::Kind::answered});
    return due_ = step.succeeded() ? Time::max() : Clock::now() + between_checks;
}

std::string ReadyCheck::unmet() const {
    if (!ready_.port.empty()) return "it did not listen on port " + ready_.port;
    if (!ready_.output.empty()) return fmt::format("no line matched '{}'", ready_.output);
    if (ready_.check.empty()) return "it did not stay running";
    return said_.empty() ? "its check did not pass" : "its check said: " + said_;
}

std::string port_is_taken(const std::string& port) {
    return fmt::format("port {} is taken by another process", port);
}

}  // namespace faultrun::run
