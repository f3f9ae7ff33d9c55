// Records per second of the logger and of spdlog's asynchronous file logger, side by side.
// usage: faultrun-logger-bench [FOLDER]
#include <fmt/core.h>
#include <spdlog/async.h>
#include <spdlog/sinks/basic_file_sink.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <vector>

#include "faultrun/components/logger.hpp"
#include "sys/time.hpp"

namespace {

namespace fs = std::filesystem;
using namespace faultrun;

constexpr int records = 1'000'000;
constexpr int rounds = 15;
/// Every step from here to the last takes three bytes, so all records have one size.
constexpr int first_step = 20'000;
constexpr std::size_t record_bytes = 44;
constexpr std::size_t version_record_bytes = 40;

void run_logger(const fs::path& folder) {
    components::Logger logger({.folder = folder / "logs", .spool = folder / "spool"});
    for (int i = 0; i < records; ++i) logger.scalar("loss", first_step + i, 0.5F);
    const auto status = logger.close(components::Deadline::never());
    if (status.written != records) throw std::runtime_error(status.describe());
}

/// spdlog gets the easiest task: a preformatted line, no pattern to fill in, and no sync.
void run_spdlog(const fs::path& folder, std::size_t queue_slots) {
    const std::string line(record_bytes - 1, 'x');
    const auto threads = std::make_shared<spdlog::details::thread_pool>(queue_slots, 1);
    const auto sink = std::make_shared<spdlog::sinks::basic_file_sink_st>(folder / "logs" / "log");
    const auto logger = std::make_shared<spdlog::async_logger>("bench", sink, threads);
    logger->set_pattern("%v");
    for (int i = 0; i < records; ++i) logger->log(spdlog::level::info, spdlog::string_view_t(line));
}

struct Contender {
    std::string name;
    std::function<void(const fs::path&)> run;
    std::size_t extra_bytes = 0;
    std::vector<double> rates;
};

/// The time runs from construction until the file is closed.
void measure(Contender& contender, const fs::path& folder) {
    const auto start = Clock::now();
    contender.run(folder);
    contender.rates.push_back(records / seconds(Clock::now() - start));
    const auto size = fs::directory_iterator(folder / "logs")->file_size();
    if (size != records * record_bytes + contender.extra_bytes) {
        throw std::runtime_error(fmt::format("{} wrote {} bytes", contender.name, size));
    }
    fs::remove_all(folder);
}

}  // namespace

int main(int argc, char** argv) try {
    const auto folder = (argc > 1 ? fs::path(argv[1]) : fs::temp_directory_path()) /
                        fmt::format("faultrun-logger-bench-{}", ::getpid());
    std::vector<Contender> contenders{
        {"faultrun::components::Logger", run_logger, version_record_bytes},
        {"spdlog, 8192 slots (its default)", [](const auto& at) { run_spdlog(at, 8192); }},
        {"spdlog, 131072 slots", [](const auto& at) { run_spdlog(at, 131072); }}};
    for (int round = 0; round < rounds; ++round) {
        for (auto& contender : contenders) measure(contender, folder);
    }
    fmt::print("{} records of {} bytes; million records per second over {} interleaved rounds\n",
               records, record_bytes, rounds);
    for (auto& [name, run, extra_bytes, rates] : contenders) {
        std::sort(rates.begin(), rates.end());
        fmt::print("{:34} median {:5.2f}   least {:5.2f}   most {:5.2f}\n", name,
                   rates[rounds / 2] / 1e6, rates.front() / 1e6, rates.back() / 1e6);
    }
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "faultrun-logger-bench: %s\n", error.what());
    return 1;
}
