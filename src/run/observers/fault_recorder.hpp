// Records what the faults do, and which calls fail after them.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <vector>

#include "run/observers/recorder.hpp"
#include "run/steps/streams.hpp"

namespace faultrun::run {

class FaultRecorder final : public Observer, public faults::Host {
public:
    FaultRecorder(LaunchContext& context, Recorder& recorder, Streams& streams);

    /// Whether the program has yet to make a call that some fault applies to.
    bool has_unmet_fault() const { return unmet_ > 0; }
    void record(const std::vector<faults::Tally>& tallies);

    void add_to(trace::Plan& plan) const override;
    bool call_started(const trace::Call& call) override;
    bool call_decided(const trace::Call& call, const trace::Action& action) override;
    void call_returned(const trace::Call& call, long result) override;

    void matched(std::size_t fault, const trace::Caller& caller,
                 const trace::Target* target) override;
    void injected(std::size_t fault, const trace::Call& call, const trace::Target* target,
                  const CallResult& result, std::uint64_t nth) override;
    void event_began(std::size_t fault, const trace::Target* place) override;
    void event_ended(std::size_t fault) override;
    void touched(std::size_t fault) override { set_untouched(fault, false); }
    void untouched(std::size_t fault) override { set_untouched(fault, true); }
    bool service_listens(const std::string& name) const override;
    void caused_signal(int signal) override { recorder_.caused_signal(signal); }
    void notice(const std::string& text) override { context_.note(text); }
    void cannot_imitate(const std::string& text) override;
    std::string main_process() const override { return context_.main_process; }
    void signal_service(const std::string& name, int signal) override {
        // The call that set the fault off must not race with the signal.
        context_.setting.wiring.services.at(name)->deliver({Message::Kind::signal, signal});
        ++context_.service_changes;
    }
    void revive_service(const std::string& name) override {
        context_.setting.wiring.services.at(name)->send({Message::Kind::revive});
        ++context_.service_changes;
    }
    void cut_power() override {
        if (context_.on_power_cut) context_.on_power_cut();
    }
    void stop_draining(trace::FileId pipe) override {
        streams_.stop_draining(context_.tracer, pipe);
    }
    bool stack_matches(const trace::Caller& thread, std::string_view glob) override;

private:
    struct Matches {
        bool is_met = false;
        pid_t first_thread = 0;
        std::string last_path;
        std::string last_glob;
        std::map<std::string, std::uint64_t> per_glob;
        /// The last few, since a hit may be reported only when its call returns.
        std::deque<Hit> recent;
        std::uint64_t count = 0;
        std::uint64_t injections = 0;
    };

    void set_met(std::size_t fault, bool is_met);
    void set_untouched(std::size_t fault, bool untouched);
    void follow_aftermath();
    std::string named_place(const Fault& fault) const;

    Recorder& recorder_;
    Streams& streams_;
    std::vector<Matches> matches_;
    std::size_t unmet_;
    std::set<std::string> temporaries_;
    int aftermath_ = 0;
};

}  // namespace faultrun::run
