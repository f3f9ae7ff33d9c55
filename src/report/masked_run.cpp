#include "report/masked_run.hpp"

#include <string>
#include <variant>
#include <vector>

namespace faultrun::report {

namespace {

// Lists, for each type, the members in which the user or the program has a say.
class Masker {
public:
    explicit Masker(const Secrets& secrets) : secrets_(secrets) {}

    template <class... Values>
    void all(Values&... values) const {
        (mask(values), ...);
    }

private:
    void sentence(std::string& text) const { text = secrets_.hidden_in_sentence(text); }
    void mask(std::string& text) const { text = secrets_.hidden(text); }

    template <class Item>
    void mask(std::vector<Item>& items) const {
        for (Item& item : items) mask(item);
    }
    template <class Value>
    void mask(std::optional<Value>& value) const {
        if (value) mask(*value);
    }
    template <class... Choices>
    void mask(std::variant<Choices...>& value) const {
        std::visit([this](auto& choice) { this->mask(choice); }, value);
    }

    void mask(Frame& it) const { all(it.function, it.file, it.module); }
    void mask(Stack& it) const {
        mask(it.frames);
        sentence(it.note);
        mask(it.test);
    }

    void mask(Hit& it) const { mask(it.path); }
    void mask(FaultRecord& it) const { all(it.began_on, it.hits, it.paths); }
    void mask(ProcessRecord& it) const { all(it.program, it.stack); }
    void mask(ErrorLine& it) const { mask(it.text); }
    void mask(CheckResult& it) const { mask(it.said); }
    void mask(Injection& it) const { all(it.thread_name, it.target, it.place, it.stack); }
    void mask(CallCount& it) const { all(it.program, it.target); }
    void mask(RaisedException& it) const {
        all(it.exception.message, it.exception.location, it.exception.thread_name);
        sentence(it.exception.type);
    }
    void mask(AwaitedFile& it) const { mask(it.target); }
    void mask(BlockedThread& it) const { all(it.thread_name, it.stack, it.wait.files); }
    void mask(WaitingTasks& it) const { mask(it.stack); }
    void mask(RepeatedFailure& it) const { mask(it.target); }
    void mask(TimelineEvent& it) const {
        if (auto* call = std::get_if<CallEnded>(&it.what)) mask(call->place);
        if (auto* fault = std::get_if<FaultChanged>(&it.what)) mask(fault->place);
        if (auto* raised = std::get_if<ExceptionPrinted>(&it.what))
            all(raised->type, raised->message);
    }
    void mask(Launch& it) const {
        all(it.executable, it.injections, it.processes, it.timeline, it.exceptions, it.error_lines,
            it.blocked, it.tasks, it.activity.repeating);
    }
    void mask(Printed& it) const {
        for (std::string* text : {&it.out, &it.err}) {
            sys::Ends ends = sys::Ends::of(std::move(*text));
            secrets_.hide(ends);
            *text = secrets_.hidden(ends.text());
        }
    }
    void mask(HelperRecord& it) const { mask(it.printed); }
    void mask(DiskCall& it) const { all(it.path, it.to, it.stack); }
    void mask(LostCalls& it) const { mask(it.first); }
    void mask(DamagedFile& it) const { mask(it.path); }
    void mask(DestroyedFile& it) const { all(it.path, it.copy); }
    void mask(FailedState& it) const {
        all(it.next, it.last_printed, it.lost, it.kept, it.overwrite, it.files, it.destroyed);
    }
    void mask(CutPoint& it) const { mask(it.call); }
    void mask(PowerCut& it) const { all(it.worst, it.row); }
    void mask(Observation& it) const {
        all(it.recovery_printed, it.power_cut, it.services, it.workload);
        all(it.launches, it.faults, it.calls, it.check, it.invariant, it.missing_in_stdout,
            it.missing_in_stderr, it.files);
        sentence(it.error);
        for (std::string& note : it.notes) sentence(note);
        for (std::string& note : it.unimitated) sentence(note);
    }

    void mask(Selector& it) const {
        all(it.path, it.address, it.local, it.program, it.thread, it.stack);
    }
    void mask(CallTrigger& it) const { mask(it.selector); }
    void mask(OutputTrigger& it) const { mask(it.regex); }
    void mask(TimeTrigger& /*it*/) const {}
    void mask(ShellCommand& it) const { mask(it.text); }
    void mask(Fault& it) const {
        all(it.selector, it.timing.after, it.timing.until);
        sentence(it.text);
    }
    void mask(RunAgain& /*it*/) const {}
    void mask(Readiness& it) const { all(it.output, it.check); }
    void mask(Service& it) const {
        all(it.run, it.ready);
        for (auto& variable : it.env) mask(variable.second);
    }
    void mask(Scenario& it) const {
        all(it.services, it.ready, it.workload, it.recover);
        all(it.description, it.run, it.workdir, it.stdin_file, it.stdout_file, it.stderr_file,
            it.faults, it.expect.stdout_patterns, it.expect.stderr_patterns, it.expect.check,
            it.expect.invariant);
    }

    const Secrets& secrets_;
};

}  // namespace

MaskedRun::MaskedRun(const story::JudgedRun& judged, const Secrets& secrets)
    : scenario_(judged.scenario), run_(judged.run), judgement_(judged.judgement) {
    if (judged.baseline != nullptr) baseline_ = *judged.baseline;
    Masker(secrets).all(scenario_, run_, baseline_);
}

}  // namespace faultrun::report
