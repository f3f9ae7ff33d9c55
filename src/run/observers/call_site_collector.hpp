// Sorts a running program's calls into sites.
#pragma once

#include <map>
#include <set>
#include <string>

#include "run/observers/recorder.hpp"

namespace faultrun::run {

class CallSiteCollector final : public Observer {
public:
    /// To be made before the program starts: only a folder that is there by then can be a mount.
    CallSiteCollector(LaunchContext& context, const Recorder& recorder);

    void add_to(trace::Plan& plan) const override;
    bool call_started(const trace::Call& call) override;
    void call_returned(const trace::Call& call, long result) override;
    void signalled(const trace::Caller& thread, const siginfo_t& info) override;
    /// Saves the sites in the capture folder.
    void finish() override;

private:
    // The processes that use a pipe or socket.
    struct Users {
        std::set<std::string> readers;
        std::set<std::string> writers;
    };
    struct Details {
        std::string shape;
        std::string own_end;  // Of a socket.
        std::string other_end;
        std::set<std::pair<trace::FileId, std::string>> channels;  // With the calling process.
    };

    bool is_of_interest(const trace::Call& call, const trace::Target* target) const;
    std::string relative(const std::string& path) const;
    std::string name_of(const trace::Target& target);
    std::string mount_of(const trace::Target& target) const;
    bool has_goroutines(const trace::Caller& thread);
    void add(const trace::Call& call, sys::Family family, const trace::Target* target);
    void look_inside(const trace::Call& call, const trace::Target* target, CallSite& site,
                     Details& details);
    void trace_channels(CallSite& site, const Details& details) const;

    const Recorder& recorder_;
    const std::string& directory_ = context_.directory;
    std::set<std::string> folders_;
    std::vector<CarriedFile> links_;  // With no link in their sources.
    CallSites found_;
    std::vector<Details> details_;
    std::map<std::string, std::uint32_t> positions_;
    std::map<std::string, std::size_t> targets_per_stack_;
    std::map<std::string, std::string> globs_;
    std::set<std::string> replaced_;
    std::map<std::string, bool> go_processes_;
    std::map<trace::FileId, std::string> peers_;
    std::set<std::string> own_services_;  // Where the program both listens and connects.
    std::map<trace::FileId, Users> users_;
    std::multimap<std::uint64_t, std::pair<std::uint32_t, Time>> in_progress_;
};

}  // namespace faultrun::run
