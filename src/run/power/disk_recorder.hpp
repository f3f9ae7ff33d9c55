// Records every change that the program makes to the run directory.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "run/power/change_log.hpp"
#include "run/power/disk_calls.hpp"
#include "run/power/mapping_recorder.hpp"

namespace faultrun::run {

class DiskRecorder final : public Observer {
public:
    /// Copies the run directory, so it is made just before the program starts.
    DiskRecorder(LaunchContext& context, const Streams& streams);

    /// Calls may return in another order than they took effect in. So one that could race with
    /// another must wait until that has returned.
    bool must_wait(const trace::Call& call) const;

    void add_to(trace::Plan& plan) const override;
    bool call_decided(const trace::Call& call, const trace::Action& action) override;
    void call_returned(const trace::Call& call, long result) override;
    void thread_ended(const trace::Caller& thread) override;
    void program_started(const trace::Caller& process) override;
    void process_ended(const trace::Caller& process, sys::Exit exit) override;
    void finish() override;

private:
    /// A call that has begun.
    struct Running {
        std::uint64_t call = 0;
        pid_t pid = 0;
        Time since;
        DiskRequest request{};
        power::Change change;
        ChangeLog::File file;
        WritePlace place;
        std::uint64_t asked = 0;  ///< The bytes of a write.
        std::string path;         ///< The name that it makes or changes.
        std::uint64_t flags = 0;
        bool only_holds_line = false;  ///< It has nothing to change, as long as others wait.
    };

    bool acts_inside(const trace::Call& call) const;
    bool begin_on_names(const trace::Call& call, Running& running);
    bool begin_on_file(const trace::Call& call, Running& running);
    void note_open(const trace::Call& call, const trace::Target& target);
    /// `call` is null for one whose thread was killed in it, and which may or may not have been
    /// made.
    void complete(Running& running, const trace::Call* call, long result);
    void complete_on_names(Running& running, const trace::Call* call, long result);
    void complete_allocation(const Running& running, const trace::Call& call);
    void add_failed_sync(const trace::Call& call);
    void abandon(const std::function<bool(pid_t tid, const Running&)>& is_gone);
    void cannot_record(const std::string& path, const std::string& why);

    ChangeLog log_;
    MappingRecorder mappings_{log_};
    std::map<pid_t, Running> running_;
    std::map<std::string, std::string> unrecorded_;
    bool has_noted_link_ = false;
};

}  // namespace faultrun::run
