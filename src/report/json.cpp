#include "report/json.hpp"

#include <cmath>

#include "story/notes.hpp"
#include "story/story.hpp"
#include "sys/names.hpp"
#include "sys/text.hpp"

namespace faultrun::report {

namespace {

template <class List, class Make>
Json array_of(const List& list, const Make& make) {
    Json array = Json::array();
    for (const auto& item : list) array.push_back(make(item));
    return array;
}

double time_json(Duration time) {
    return std::round(seconds(time) * 1e6) / 1e6;
}

Json exit_json(const std::optional<sys::Exit>& exit) {
    if (!exit) return nullptr;
    return exit->signal != 0 ? Json{{"signal", sys::signal_name(exit->signal)}}
                             : Json{{"code", exit->code}};
}

Json stack_json(const model::Stack& stack) {
    return array_of(stack.frames, [](const model::Frame& frame) {
        Json json = Json::object();
        if (!frame.function.empty()) json["function"] = frame.function;
        if (!frame.file.empty()) json["file"] = frame.file;
        if (frame.line > 0) json["line"] = frame.line;
        if (!frame.module.empty())
            json.update({{"module", frame.module}, {"offset", frame.offset}});
        if (frame.python) json["python"] = true;
        if (frame.runtime) json["runtime"] = true;
        return json;
    });
}

Json with_stack(Json json, const model::Stack& stack) {
    json["stack"] = stack_json(stack);
    if (!stack.note.empty()) json["stack_note"] = stack.note;
    return json;
}

Json check_json(const std::optional<model::CheckResult>& check) {
    return check ? Json{{"passed", check->passed}, {"said", check->said}} : Json();
}

Json faults_json(const story::JudgedRun& finished) {
    Json faults = Json::array();
    for (const model::Fault& fault : finished.scenario.faults) {
        const bool ran = faults.size() < finished.run.faults.size();
        const model::FaultRecord record =
            ran ? finished.run.faults[faults.size()] : model::FaultRecord{};
        faults.push_back({{"inject", effect_name(fault.effect)},
                          {"matched", record.matched},
                          {"fired", record.fired},
                          {"untouched", record.untouched},
                          {"text", fault.text}});
    }
    return faults;
}

Json injection_json(const model::Injection& it) {
    return with_stack({{"fault", it.fault},
                       {"process", process_of(it.thread)},
                       {"thread", it.thread},
                       {"thread_name", it.thread_name},
                       {"syscall", it.syscall},
                       {"target", it.target},
                       {"place", it.place},
                       {"result", it.result},
                       {"nth", it.nth > 0 ? Json(it.nth) : Json()},
                       {"time", time_json(it.time)}},
                      it.stack);
}

Json exception_json(const model::RaisedException& it) {
    return {{"process", process_of(it.thread)},        {"thread", it.thread},
            {"thread_name", it.exception.thread_name}, {"type", it.exception.type},
            {"message", it.exception.message},         {"language", it.exception.language},
            {"location", it.exception.location},       {"time", time_json(it.time)}};
}

Json blocked_json(const model::BlockedThread& it) {
    return with_stack({{"process", process_of(it.thread)},
                       {"thread", it.thread},
                       {"thread_name", it.thread_name},
                       {"syscall", it.syscall.empty() ? Json() : Json(it.syscall)},
                       {"waits_for", it.waits_for}},
                      it.stack);
}

Json process_json(const model::ProcessRecord& it) {
    return with_stack({{"process", it.lineage},
                       {"program", it.program},
                       {"exit", it.ended ? exit_json(it.exit) : Json()},
                       {"ended_by", it.ended_by},
                       {"time", it.ended ? Json(time_json(*it.ended)) : Json()}},
                      it.stack);
}

Json happening_json(const model::TimelineEvent& it) {
    constexpr std::array kinds{"injection", "event",      "failed-call", "signal",
                               "exception", "thread-end", "process-end"};
    return {{"time", time_json(it.time)},
            {"kind", kinds.at(static_cast<std::size_t>(it.kind))},
            {"thread", it.thread.empty() ? Json() : Json(it.thread)},
            {"text", it.text},
            {"count", it.count}};
}

Json baseline_json(const story::JudgedRun& finished) {
    if (finished.baseline == nullptr) return nullptr;
    const auto findings = judge::findings_of(finished.scenario, *finished.baseline, nullptr);
    return {{"outcome", findings.empty() ? Json() : Json(outcome_name(findings.front()))},
            {"seconds", time_json(finished.baseline->duration)}};
}

std::string command_to_replay(const std::string& folder) {
    return "faultrun replay " + sys::shell_quote(folder.starts_with('-') ? "./" + folder : folder);
}

Json story_json(const story::JudgedRun& finished, const std::string& replay_command) {
    std::vector<story::Section> sections = story::story(finished);
    if (finished.run.error.empty()) sections.push_back({"replay", {replay_command}});
    return array_of(sections, [](const story::Section& it) {
        return Json{{"label", it.label}, {"lines", it.lines}};
    });
}

}  // namespace

Json run_json(const story::JudgedRun& finished, const std::string& folder) {
    const Observation& run = finished.run;
    const judge::Judgement& judgement = finished.judgement;
    const auto outcome = judgement.outcome();
    const std::string replay_command = command_to_replay(folder);
    return {{"format", format_version},
            {"name", finished.scenario.name},
            {"description", finished.scenario.description},
            {"scenario", finished.scenario.file},
            {"report", folder},
            {"verdict", verdict_name(judgement.verdict)},
            {"outcome", outcome ? Json(outcome_name(*outcome)) : Json()},
            {"findings", array_of(judgement.findings, model::outcome_name)},
            {"signature", outcome ? Json(judgement.signature) : Json()},
            {"headline", headline(finished)},
            {"error", run.error.empty() ? Json() : Json(run.error)},
            {"exit", exit_json(run.exit)},
            {"seconds", time_json(run.duration)},
            {"seed", run.seed},
            {"deadlock", run.ending == model::Ending::deadlock},
            {"check", check_json(run.check)},
            {"invariant", check_json(run.invariant)},
            {"baseline", baseline_json(finished)},
            {"faults", faults_json(finished)},
            {"injections", array_of(run.injections, injection_json)},
            {"exceptions", array_of(run.exceptions, exception_json)},
            {"blocked", array_of(run.blocked, blocked_json)},
            {"processes", array_of(run.processes, process_json)},
            {"orphans", run.orphans},
            {"timeline", array_of(run.timeline, happening_json)},
            {"left_out",
             {{"injections", run.injections_left_out}, {"timeline", run.timeline_left_out}}},
            {"notes", notes_of(finished)},
            {"unimitated", run.unimitated},
            {"scenario_dir", finished.scenario.directory},
            {"ran_in", run.directory},
            {"kept", run.kept},
            {"story", story_json(finished, replay_command)},
            {"replay_command", replay_command}};
}

void move_run(Json& run, const std::string& folder) {
    run["report"] = folder;
    run["replay_command"] = command_to_replay(folder);
    for (Json& section : run.at("story")) {
        if (section.at("label") == "replay") section["lines"] = {command_to_replay(folder)};
    }
}

Json calls_json(const std::vector<model::CallCount>& calls) {
    return array_of(calls, [](const model::CallCount& it) {
        const sys::Syscall* syscall = sys::find_syscall(it.syscall);
        return Json{{"count", it.count},
                    {"call", syscall != nullptr ? sys::family_name(syscall->family) : ""},
                    {"syscall", it.syscall},
                    {"process", process_of(it.thread)},
                    {"thread", it.thread},
                    {"program", it.program},
                    {"kind", it.kind},
                    {"stream", it.stream},
                    {"fd", it.fd >= 0 ? Json(it.fd) : Json()},
                    {"target", it.target}};
    });
}

std::string json_text(const Json& json) {
    return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace faultrun::report
