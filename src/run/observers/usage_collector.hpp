// Notes the files that a program uses and the addresses on which it listens. A program that has no
// workload, and only waits for clients, is ended.
#pragma once

#include <map>
#include <set>
#include <string>

#include "model/usage.hpp"
#include "run/observers/observer.hpp"

namespace faultrun::run {

class UsageCollector final : public Observer {
public:
    using Observer::Observer;

    void add_to(trace::Plan& plan) const override;
    bool call_started(const trace::Call& call) override;
    void call_returned(const trace::Call& call, long result) override;
    void between_steps() override;
    /// Saves the usage in the capture folder.
    void finish() override;

private:
    FileUse* entry_for(const std::string& path);
    void note_file(const trace::Call& call, const trace::Target& target);
    bool is_search_for_code(const trace::Call& call);
    std::vector<std::string> outside_listeners() const;

    std::map<std::string, FileUse> files_;
    std::set<std::string> outputs_;       // Files whose earlier contents no longer matter.
    std::set<std::string> bound_;         // Addresses that the program chose itself.
    std::vector<std::string> listeners_;  // Those of them on which it listens.
    std::set<std::string> dialled_;
    bool has_accepted_ = false;
    bool was_ended_ = false;
    Time last_look_ = Clock::now();
    Duration cpu_at_last_look_{};
};

}  // namespace faultrun::run
