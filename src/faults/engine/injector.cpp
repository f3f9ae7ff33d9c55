#include "faults/engine/injector.hpp"

#include <algorithm>
#include <map>
#include <random>
#include <utility>

#include "faults/engine/fault_handler.hpp"
#include "faults/engine/trigger_monitor.hpp"

namespace faultrun::faults {

// Applies one fault's selectors and timing, and passes the chosen calls to its handler.
class Injector::ArmedFault {
public:
    ArmedFault(std::size_t index, std::size_t mapping_plan, const model::Fault& fault,
               const Setting& setting, World& world, Host& host,
               std::map<FileId, SocketAddresses>& kept_addresses)
        : timing_(fault.timing),
          is_event_(model::is_event(fault.effect)),
          begins_at_trigger_(model::begins_at_trigger(fault, setting.is_server)),
          dry_(setting.dry),
          matcher_(fault.selector, setting.directory),
          context_{index, setting.directory, timing_,     matcher_, world,
                   host,  kept_addresses,    mapping_plan},
          handler_(make_handler(fault.effect, context_)),
          first_(timing_.nth.value_or(1)),
          firings_left_(timing_.times),
          awaits_ready_(setting.awaits_ready && !timing_.after) {
        if (timing_.after) after_.emplace(*timing_.after, setting.directory);
        if (timing_.until) until_.emplace(*timing_.until, setting.directory);
        if (timing_.last && !dry_) first_ = std::max<std::uint64_t>(setting.totals.at(index), 1);
        std::seed_seq seed{setting.seed & UINT32_MAX, setting.seed >> 32, std::uint64_t{index}};
        random_.seed(seed);
        tally_.opened = !after_;
    }

    std::size_t index() const { return context_.fault; }
    const Tally& tally() const { return tally_; }
    bool is_event() const { return is_event_; }

    void add_to(Plan& plan) const {
        add_path(matcher_.path(), plan);
        if (!begins_at_trigger_) matcher_.add_to(plan);
        if (!dry_) handler_->add_to(plan);
        if (after_) after_->add_to(plan);
        if (until_) until_->add_to(plan);
    }

    Plan lasting_plan() const { return dry_ ? Plan{} : handler_->lasting_plan(); }
    Plan mapping_plan() const { return dry_ ? Plan{} : handler_->mapping_plan(); }
    void finish() { handler_->finish(); }
    FaultHandler& handler() const { return *handler_; }

    bool needs_output() const {
        return (!tally_.opened && after_->needs_output()) ||
               (!tally_.closed && until_ && until_->needs_output());
    }

    void start() {
        const Time now = context_.world.now();
        if (after_ && after_->time()) context_.world.at(now + *after_->time(), [this] { open(); });
        if (until_ && until_->time() && !until_->is_relative())
            context_.world.at(now + *until_->time(), [this] { close(); });
    }

    void program_is_ready() { awaits_ready_ = false; }

    void pause(Pause what) {
        paused_ = what;
        if (what != Pause::all && std::exchange(opens_after_pause_, false)) open();
    }

    // `taken` says that an earlier fault has hit the call.
    std::optional<trace::Action> select(const Call& call, bool taken, bool& wants_result) {
        if (paused_ != Pause::none) return std::nullopt;
        if (!tally_.opened && after_->call_started(call, context_.host)) wants_result = true;
        if (!tally_.closed && until_ && until_->call_started(call, context_.host))
            wants_result = true;
        if (call.restarted || !is_open() || begins_at_trigger_) return std::nullopt;
        if (!dry_ && tally_.fired == 0 && handler_->begins_before(call)) begin_event();
        const auto match = matcher_.match(call, context_.host);
        if (!match || !handler_->counts(call, match->target)) return std::nullopt;
        // A call that sleeps may be restarted with no stop to tell of it, and counted twice.
        if (match->target == nullptr || match->target->may_block()) wants_result = true;
        if (handler_->blocked_for()) {
            wants_result = true;
            count_when_blocked(call, match->target);
            return std::nullopt;
        }
        if (!is_due(call, match->target)) return std::nullopt;
        if (taken && !is_event_) {
            tally_.outranked = true;
            spend_firing();
            return std::nullopt;
        }
        auto action = fire_at(call, match->target);
        wants_result = wants_result || unrecorded_.contains(call.id);
        return action;
    }

    Decision govern(const Call& call) { return dry_ ? Decision{} : handler_->govern(call); }

    long amend(const Call& call, long result) {
        if (dry_) return result;
        const Amended amended = handler_->amend(call, result);
        const auto firing = unrecorded_.extract(call.id);
        if (amended.no_change) {
            if (--tally_.fired == 0 && begins_when_fired()) ++false_starts_;
            if (firings_left_ != model::unlimited) ++firings_left_;
        } else if (firing && !amended.unaffected) {
            record(call, firing.mapped().target, result_of(call, amended.result),
                   firing.mapped().nth);
        } else if (amended.report) {
            record(call, amended.target, *amended.report, 0);
        }
        return amended.result;
    }

    void amend_signal(const Caller& thread, siginfo_t& info) {
        if (!dry_) handler_->amend_signal(thread, info);
    }

    template <class... Occurrence>
    void try_triggers(const Occurrence&... occurrence) {
        if (paused_ == Pause::all) return;
        // An `until` ends nothing that has not begun.
        const bool begun = is_event_ && !dry_ ? tally_.fired > 0 : is_open();
        if (!tally_.closed && until_ && until_->met_by(occurrence...) && begun) close();
        if (!tally_.opened && after_->met_by(occurrence...)) open();
    }

private:
    struct Unrecorded {
        const Target* target;
        std::uint64_t nth;
    };

    bool is_open() const {
        return tally_.opened && !tally_.closed && !awaits_ready_ && paused_ != Pause::all;
    }

    // Whether `for` and a relative `until` count from the first firing, and not from `after`. An
    // event that begins at its trigger fires there.
    bool begins_when_fired() const {
        return !timing_.after || timing_.picks_calls() || (is_event_ && !dry_);
    }

    void close_in(Duration time) {
        if (time >= forever) return;
        context_.world.at(context_.world.now() + time, [this, start = false_starts_] {
            if (start == false_starts_) close();
        });
    }

    void begin_lasting() {
        if (until_ && until_->is_relative()) close_in(*until_->time());
        if (timing_.duration) close_in(*timing_.duration);
    }

    void count_firing() {
        if (++tally_.fired == 1 && begins_when_fired()) begin_lasting();
    }

    void open() {
        opens_after_pause_ = paused_ == Pause::all;
        if (opens_after_pause_) return;
        tally_.opened = true;
        if (!begins_when_fired()) begin_lasting();
        if (begins_at_trigger_ && is_open() && !dry_) begin_event();
    }

    void begin_event() {
        if (!handler_->begin()) return;
        count_firing();
        context_.world.activate_plan(context_.fault);
    }

    void close() {
        if (std::exchange(tally_.closed, true) || !is_event_ || tally_.fired == 0) return;
        handler_->end();
        context_.host.event_ended(context_.fault);
    }

    // Counts a matching call.
    bool is_due(const Call& call, const Target* target) {
        context_.host.matched(context_.fault, call.caller, target);
        if (++tally_.matched < first_ || firings_left_ == 0 || dry_) return false;
        // The generator's output is fixed by the standard; a distribution's is not.
        return !timing_.probability ||
               static_cast<double>(random_() >> 11) * 0x1p-53 < *timing_.probability;
    }

    void spend_firing() {
        if (firings_left_ != model::unlimited) --firings_left_;
    }

    std::optional<trace::Action> fire_at(const Call& call, const Target* target) {
        const auto firing = handler_->fire(call, target);
        if (!firing) return std::nullopt;
        spend_firing();
        count_firing();
        context_.world.activate_plan(context_.fault);
        if (!firing->result) {
            unrecorded_[call.id] = {target, tally_.matched};
        } else {
            record(call, target, *firing->result, tally_.matched);
        }
        handler_->after_recording(call);
        return firing->action;
    }

    void record(const Call& call, const Target* target, const CallResult& result,
                std::uint64_t nth) {
        context_.host.injected(context_.fault, call, target, result, nth);
    }

    void count_when_blocked(const Call& started, const Target* target) {
        const auto check = [this, target, tid = started.caller.tid, id = started.id] {
            World& world = context_.world;
            const Call* blocked = world.call_in_progress(tid, id);
            if (!is_open() || blocked == nullptr || !is_due(*blocked, target)) return;
            // Stopped, the thread cannot finish its call before the signal is there.
            world.pause();
            if (const Call* call = world.call_in_progress(tid, id)) {
                fire_at(*call, target);
            } else {
                --tally_.matched;
            }
        };
        context_.world.at(started.started + *handler_->blocked_for(), check);
    }

    const model::Timing timing_;
    const bool is_event_;
    const bool begins_at_trigger_;
    const bool dry_;
    const Matcher matcher_;
    const Context context_;
    const std::unique_ptr<FaultHandler> handler_;
    std::uint64_t first_;
    std::uint64_t firings_left_;
    std::uint64_t false_starts_ = 0;  ///< First firings that turned out to change nothing.
    bool awaits_ready_;
    Pause paused_ = Pause::none;
    bool opens_after_pause_ = false;
    std::optional<TriggerMonitor> after_;
    std::optional<TriggerMonitor> until_;
    std::mt19937_64 random_;
    Tally tally_;
    std::map<std::uint64_t, Unrecorded> unrecorded_;
};

Injector::Injector(const std::vector<model::Fault>& faults, const Setting& setting, World& world,
                   Host& host)
    : count_(faults.size()) {
    for (std::size_t i = 0; i < count_; ++i) {
        if (faults[i].timing.during != setting.phase) continue;
        faults_.push_back(std::make_unique<ArmedFault>(i, count_ + i, faults[i], setting, world,
                                                       host, kept_addresses_));
    }
}

Injector::~Injector() = default;

Plan Injector::plan() const {
    Plan plan;
    for (const auto& fault : faults_) fault->add_to(plan);
    return plan;
}

std::vector<Plan> Injector::lasting_plans() const {
    std::vector<Plan> plans(2 * count_);
    for (const auto& fault : faults_) {
        plans[fault->index()] = fault->lasting_plan();
        plans[count_ + fault->index()] = fault->mapping_plan();
    }
    return plans;
}

bool Injector::needs_output() const {
    return std::ranges::any_of(faults_, [](const auto& fault) { return fault->needs_output(); });
}

void Injector::start() {
    for (const auto& fault : faults_) fault->start();
}

void Injector::program_is_ready() {
    for (const auto& fault : faults_) fault->program_is_ready();
}

void Injector::pause(Pause what) {
    for (const auto& fault : faults_) fault->pause(what);
}

Decision Injector::call_started(const Call& call) {
    Decision decision;
    bool taken = false;
    for (const auto& fault : faults_) {
        const auto action = fault->select(call, taken, decision.wants_result);
        if (action && !fault->is_event()) {
            taken = true;
            decision.action = *action;
        }
        // A call that is not made, or not yet, meets no event.
        if (std::holds_alternative<trace::Return>(decision.action) ||
            std::holds_alternative<trace::Stall>(decision.action)) {
            continue;
        }
        const Decision governed = fault->govern(call);
        decision.wants_result = decision.wants_result || governed.wants_result;
        if (std::holds_alternative<trace::Proceed>(governed.action)) continue;
        const auto* earlier = std::get_if<trace::Shorten>(&decision.action);
        const auto* later = std::get_if<trace::Shorten>(&governed.action);
        if (earlier == nullptr || later == nullptr || later->bytes < earlier->bytes) {
            decision.action = governed.action;
        }
        taken = true;
    }
    return decision;
}

long Injector::call_returned(const Call& call, long result) {
    for (const auto& fault : faults_) result = fault->amend(call, result);
    for (const auto& fault : faults_) fault->try_triggers(call, result);
    return result;
}

void Injector::amend_signal(const Caller& thread, siginfo_t& info) {
    for (const auto& fault : faults_) fault->amend_signal(thread, info);
}

void Injector::output_line(std::string_view line) {
    for (const auto& fault : faults_) fault->try_triggers(line);
}

void Injector::process_ended() {
    for (const auto& fault : faults_) fault->handler().process_ended();
}

bool Injector::has_something_on_its_way() const {
    return std::ranges::any_of(
        faults_, [](const auto& fault) { return fault->handler().has_something_on_its_way(); });
}

std::optional<PeerOutage> Injector::outage_of(FileId socket) const {
    for (const auto& fault : faults_) {
        if (const auto outage = fault->handler().outage_of(socket)) return outage;
    }
    return std::nullopt;
}

const sys::Fd* Injector::relayed_socket(FileId stand_in) const {
    for (const auto& fault : faults_) {
        if (const sys::Fd* real = fault->handler().relayed_socket(stand_in)) return real;
    }
    return nullptr;
}

std::vector<Tally> Injector::tallies() {
    for (const auto& fault : faults_) fault->finish();
    std::vector<Tally> list(count_);
    for (const auto& fault : faults_) list[fault->index()] = fault->tally();
    return list;
}

}  // namespace faultrun::faults
