// Runs work in child processes, a few at a time.
#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <list>
#include <map>
#include <string>

#include "run/batch/forked.hpp"
#include "sys/interrupts.hpp"

namespace faultrun::run {

class Workers {
public:
    struct Job {
        /// Jobs with the same text here never overlap, unless it is empty.
        std::string exclusive;
        std::function<std::string()> work;
        /// Gets what `work` returned, or why it failed. May submit more jobs.
        std::function<void(const std::string& result, const std::string& error)> done;
    };

    /// It counts its jobs that are running in `busy`.
    Workers(std::size_t count, std::atomic<std::size_t>& busy) : count_(count), busy_(busy) {}
    ~Workers();

    /// Jobs of lower `order` start first.
    void submit(std::size_t order, Job job) { waiting_.emplace(order, std::move(job)); }
    /// Returns true when no job is left, or false at `until`. Throws sys::Interrupted.
    bool drain(const sys::Interrupts& interrupts, Time until = Time::max());

private:
    struct Running {
        explicit Running(Job started) : job(std::move(started)), process(job.work) {}
        Job job;
        Forked process;
    };

    void start_jobs();
    bool finish_job();

    std::size_t count_;
    std::atomic<std::size_t>& busy_;
    std::multimap<std::size_t, Job> waiting_;
    std::list<Running> running_;
};

}  // namespace faultrun::run
