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

    void mask(model::Frame& it) const { all(it.function, it.file, it.module); }
    void mask(model::Stack& it) const {
        mask(it.frames);
        sentence(it.note);
    }

    void mask(model::Hit& it) const { mask(it.path); }
    void mask(model::FaultRecord& it) const { all(it.began_on, it.hits, it.paths); }
    void mask(model::ProcessRecord& it) const { all(it.program, it.stack); }
    void mask(model::ErrorLine& it) const { mask(it.text); }
    void mask(model::CheckResult& it) const { mask(it.said); }
    void mask(model::Injection& it) const { all(it.thread_name, it.target, it.place, it.stack); }
    void mask(model::CallCount& it) const { all(it.program, it.target); }
    void mask(model::RaisedException& it) const {
        all(it.exception.message, it.exception.location, it.exception.thread_name);
        sentence(it.exception.type);
    }
    void mask(model::BlockedThread& it) const {
        all(it.thread_name, it.stack);
        sentence(it.waits_for);
    }
    void mask(model::TimelineEvent& it) const {
        using enum model::TimelineEvent::Kind;
        if (it.kind == exception) return mask(it.text);
        if (it.kind != signal && it.kind != thread_end && it.kind != process_end) sentence(it.text);
    }
    void mask(model::Observation& it) const {
        all(it.executable, it.faults, it.injections, it.processes, it.timeline, it.exceptions,
            it.error_lines, it.blocked, it.calls, it.check, it.invariant, it.missing_in_stdout,
            it.missing_in_stderr, it.files);
        sentence(it.error);
        sentence(it.activity.repeating);
        for (std::string& note : it.notes) sentence(note);
        for (std::string& note : it.unimitated) sentence(note);
    }

    void mask(model::Selector& it) const {
        all(it.path, it.address, it.program, it.thread, it.stack);
    }
    void mask(model::CallTrigger& it) const { mask(it.selector); }
    void mask(model::OutputTrigger& it) const { mask(it.regex); }
    void mask(model::TimeTrigger& /*it*/) const {}
    void mask(model::ShellCommand& it) const { mask(it.text); }
    void mask(model::Fault& it) const {
        all(it.selector, it.timing.after, it.timing.until);
        sentence(it.text);
    }
    void mask(model::Scenario& it) const {
        all(it.description, it.run, it.workdir, it.stdin_file, it.stdout_file, it.stderr_file,
            it.faults, it.expect.stdout_patterns, it.expect.stderr_patterns, it.expect.check,
            it.expect.invariant);
    }

    const Secrets& secrets_;
};

}  // namespace

MaskedRun::MaskedRun(const story::JudgedRun& finished, const Secrets& secrets)
    : scenario_(finished.scenario), run_(finished.run), judgement_(finished.judgement) {
    if (finished.baseline != nullptr) baseline_ = *finished.baseline;
    Masker(secrets).all(scenario_, run_, baseline_);
    // The reason may quote the user's text, so it is worded again from the masked values.
    const judge::Judgement again = judge::judge(scenario_, run_, baseline_ ? &*baseline_ : nullptr);
    const bool agrees =
        again.verdict == judgement_.verdict && again.findings == judgement_.findings;
    judgement_.reason = agrees ? again.reason : secrets.hidden_in_sentence(judgement_.reason);
}

}  // namespace faultrun::report
