// faultrun-component: runs a logger, a queue or a pool under load, or checks such a run's result.
#include <CLI/CLI.hpp>
#include <functional>

#include "components/program/loads.hpp"

namespace faultrun::components::program {
namespace {

constexpr int usage_status = 2;

struct Request {
    std::string design = "resilient";
    LoggerLoad logger;
    QueueLoad queue;
    PoolLoad pool;
    bool drained = false;
    bool acknowledged = false;
    bool accounted = false;
    std::function<int(Design)> action;
};

void add_number(CLI::App& command, const std::string& name, int& number, const std::string& help,
                int least = 1, int most = 100'000'000) {
    command.add_option(name, number, help)->check(CLI::Range(least, most));
}

void add_log_options(CLI::App& command, LoggerLoad& load) {
    add_number(command, "--steps", load.steps,
               "Steps in the whole run; with 0 it only drains the spool", 0);
    command.add_option("--folder", load.folder, "Where the event files go");
    command.add_option("--spool", load.spool, "Where records wait while the folder fails");
}

CLI::App& add_command(CLI::App& parent, Request& request, const std::string& name,
                      const std::string& help, const std::function<int(Design)>& action) {
    return *parent.add_subcommand(name, help)->callback([&request, action] {
        request.action = action;
    });
}

void add_loads(CLI::App& app, Request& request) {
    auto& logger = add_command(app, request, "logger", "Log a loss at every step",
                               [&](Design design) { return run_logger(design, request.logger); });
    add_log_options(logger, request.logger);
    add_number(logger, "--step-ms", request.logger.step_ms, "How long a step takes", 0);
    add_number(logger, "--deadline-ms", request.logger.deadline_ms,
               "How long the resilient design may take to flush or close");
    logger.add_flag("--resume", request.logger.resume, "Go on after the last step that is logged");

    auto& queue = add_command(app, request, "queue", "Train on a feeder's batches; SIGUSR1 cancels",
                              [&](Design design) { return run_queue(design, request.queue); });
    add_number(queue, "--batches", request.queue.batches, "Batches in the whole run");

    auto& pool = add_command(app, request, "pool", "Run jobs in worker processes",
                             [&](Design design) { return run_pool(design, request.pool); });
    add_number(pool, "--jobs", request.pool.jobs, "Jobs in the whole run");
    add_number(pool, "--workers", request.pool.workers, "Worker processes", 1, 256);
    add_number(pool, "--deadline-ms", request.pool.deadline_ms,
               "How long the resilient design gives a worker for one job");

    auto& worker = add_command(app, request, "worker", "Serve a pool", run_worker);
    worker.group("");

    for (auto* command : {&logger, &queue, &pool, &worker}) {
        command->add_option("--design", request.design, "Which design to run")
            ->check(CLI::IsMember({"naive", "resilient"}));
    }
}

void add_checks(CLI::App& app, Request& request) {
    auto& check = *app.add_subcommand("check", "Verify a run, given its output as input");
    check.require_subcommand(1);

    auto& logger = add_command(check, request, "logger", "Every step is logged once", [&](Design) {
        return check_logger(request.logger, request.drained        ? LogRequirement::all_drained
                                            : request.acknowledged ? LogRequirement::acknowledged
                                                                   : LogRequirement::all_safe);
    });
    add_log_options(logger, request.logger);
    auto* drained = logger.add_flag("--drained", request.drained, "Do not count the spool");
    logger.add_flag("--acknowledged", request.acknowledged, "Ask only for the steps called saved")
        ->excludes(drained);

    auto& queue =
        add_command(check, request, "queue", "Every batch is trained on once",
                    [&](Design) { return check_queue(request.queue, request.accounted); });
    add_number(queue, "--batches", request.queue.batches, "Batches in the whole run");
    queue.add_flag("--accounted", request.accounted, "Count batches reported as left over too");

    auto& pool = add_command(check, request, "pool", "Every job has one right result",
                             [&](Design) { return check_pool(request.pool); });
    add_number(pool, "--jobs", request.pool.jobs, "Jobs in the whole run");
}

}  // namespace
}  // namespace faultrun::components::program

// NOLINTNEXTLINE(bugprone-exception-escape): dying of an exception is what naive designs do.
int main(int argc, char** argv) {
    using namespace faultrun::components::program;
    Request request;
    CLI::App app("Runs a logger, a queue or a pool under a small training-like load.",
                 "faultrun-component");
    app.option_defaults()->always_capture_default();
    app.require_subcommand(1);
    add_loads(app, request);
    add_checks(app, request);
    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? 0 : usage_status;
    }

    if (request.design == "naive") return request.action(Design::naive);
    try {
        return request.action(Design::resilient);
    } catch (const std::exception& error) {
        warn(error.what());
        return 1;
    }
}
