// The only file that knows the keys of report.json and summary.json.
#include "report/json.hpp"

#include <fmt/core.h>

#include "report/report.hpp"
#include "scenario/load.hpp"
#include "sys/fd.hpp"
#include "sys/text.hpp"

namespace faultrun::report {

namespace {

namespace fs = std::filesystem;

// A value is blank if it is empty, zero or false. A field that is not `required` may be absent from
// a stored report.
constexpr unsigned required = 1;
constexpr unsigned nullable = 2;       // It is written as null when it is blank.
constexpr unsigned sparse = 4;         // It is left out when it is blank.
constexpr unsigned with_previous = 8;  // It is written only if the field before it is.

// Each list gives the fields of one type in their order, for both reading and writing.
#define FIELDS(Type, ...)                          \
    template <class Visit, class Value>            \
    requires std::same_as<const Value, const Type> \
    void fields(Visit& visit, Value& it) {         \
        __VA_ARGS__;                               \
    }
#define F(member, ...) visit(#member, it.member __VA_OPT__(, ) __VA_ARGS__)
#define STACK                                                                              \
    visit("stack", it.stack.frames, required), visit("stack_note", it.stack.note, sparse), \
        visit("test", it.stack.test, sparse)

constexpr std::array language_names{"native", "python", "javascript", "java"};

// A report from before `language` has `python` alone.
template <class Visit, class Language>
void python_flag(Visit& visit, Language& language) {
    bool python = language == model::Language::python;
    visit("python", python, sparse);
    if constexpr (!std::is_const_v<Language>) {
        if (python) language = model::Language::python;
    }
}

FIELDS(model::Frame, F(function, sparse), F(file, sparse), F(line, sparse), F(module, sparse),
       F(offset, with_previous), python_flag(visit, it.language), F(language), F(runtime, sparse),
       F(library, sparse))
FIELDS(Exit, F(code, sparse), F(signal, sparse))
FIELDS(Check, F(passed), F(said))
FIELDS(Baseline, F(outcome, nullable), F(seconds))
FIELDS(FaultEntry, F(inject), F(matched), F(fired), F(untouched), F(text, required))
FIELDS(InjectionEntry, F(fault), F(process), F(thread), F(thread_name), F(syscall), F(target),
       F(place), F(result), F(nth, nullable), F(time), STACK)
FIELDS(ExceptionEntry, F(process), F(thread), F(thread_name), F(type), F(message), F(language),
       F(location), F(time))
FIELDS(BlockedEntry, F(process), F(thread), F(thread_name), F(syscall, nullable), F(waits_for),
       STACK)
FIELDS(model::WaitingTasks, F(process), F(count), STACK)
FIELDS(ProcessEntry, F(process), F(program), F(exit), F(ended_by), F(time), STACK)
FIELDS(TimelineEntry, F(time, required), F(kind), F(thread, nullable), F(text), F(count))
FIELDS(LeftOut, F(injections), F(timeline), visit("stdout", it.stdout_bytes),
       visit("stderr", it.stderr_bytes))
FIELDS(Section, F(label, required), F(lines, required))
FIELDS(OutputFile, F(file, required), F(left_out))
FIELDS(WorkloadEntry, F(exit), F(stuck), F(timeline), F(output))
FIELDS(ServiceEntry, F(name, required), F(exit), F(timeline), F(output))
FIELDS(RecoveryEntry, F(start), F(seconds), F(skipped, sparse), F(exit), F(deadlock), F(injections),
       F(exceptions), F(blocked), F(tasks, sparse), F(processes), F(orphans), F(timeline),
       F(left_out), F(output))
FIELDS(StateCounts, F(tried), F(failed), F(untested), F(share, sparse))
FIELDS(CutEntry::Call, F(syscall), F(path), F(to, sparse), F(text), STACK)
FIELDS(CutEntry::Point, F(number, required), F(call), F(tried), F(failed), F(reported, sparse),
       F(lost, sparse))
FIELDS(CutEntry, F(seconds), F(state, nullable), F(next), F(lost), F(kept), F(saved), F(calls))
FIELDS(InputFile, F(path), F(hash, nullable), F(carried))
FIELDS(Inputs::Program, F(name), F(hash, required | nullable))
FIELDS(Inputs, F(program, required), F(files, required))
FIELDS(SourceExcerpt, F(file), F(line), F(first_line), F(lines))
FIELDS(Run, F(format), F(name, required), F(description), F(scenario), F(report, required),
       F(verdict, required), F(outcome, nullable), F(findings), F(signature, required | nullable),
       visit("id", it.finding.id, sparse), visit("known", it.finding.known, sparse),
       visit("names_cause", it.finding.names_cause, sparse),
       visit("triggers", it.finding.triggers, sparse), F(headline, required), F(error, nullable),
       F(exit, required), F(seconds, required), F(skipped, sparse), F(seed), F(deadlock), F(check),
       F(invariant), F(baseline), F(faults, required), F(injections, required),
       F(exceptions, required), F(blocked, required), F(tasks, sparse), F(processes, required),
       F(orphans), F(timeline, required), F(left_out), F(workload, sparse), F(services, sparse),
       F(recovery, sparse), F(states, sparse), F(cut, sparse), F(notes), F(unimitated),
       F(scenario_dir), F(ran_in), F(kept), F(story, required), F(replay_command, required),
       F(inputs, required), F(sources, sparse))
FIELDS(Partition, F(index, required), F(count, required), F(work, required))
FIELDS(Gap, F(text), F(parts))
FIELDS(Cell, F(program), F(place), F(after, nullable), F(fault), F(occurrence), F(outcome),
       F(suspected, nullable), F(report, nullable), F(ended_after, sparse))
FIELDS(Exploration, F(points, required), F(runs, required), F(untested, required),
       F(places, sparse), F(grid, sparse), F(notes, sparse), F(unhealthy, sparse),
       F(inconclusive, sparse), F(known_not_found, sparse))
FIELDS(Summary::Replay, F(runs), F(reproduced), F(diverged), F(fixed, sparse))
FIELDS(Summary::Shrink, F(from), F(to), F(runs))
FIELDS(Summary::Reproduce, F(result), F(found), F(exact, sparse), F(needs_fault, sparse),
       F(scenario, sparse))
FIELDS(Summary, F(runs, required), F(unfinished, sparse), F(parts, sparse), F(explore, sparse),
       F(replay, sparse), F(shrink, sparse), F(reproduce, sparse), F(missing, sparse))
FIELDS(CallListing::Row, F(count), F(call), F(syscall), F(process), F(thread), F(program), F(kind),
       F(stream), F(fd), F(target), F(local, sparse), F(during, sparse))
FIELDS(CallListing, F(name), F(outcome), F(calls))
FIELDS(PlannedRun, F(name), F(scenario))
FIELDS(Diagnosis::Probe, F(name), F(result), F(problem, nullable))
FIELDS(Diagnosis, F(ok), F(checks))

#undef STACK
#undef F
#undef FIELDS

template <class T>
concept Scalar = std::is_arithmetic_v<T> || std::same_as<T, std::string>;
template <class T>
concept Optional = requires(T it) {
    it.has_value();
};
template <class T>
concept List = !Scalar<T> && requires(T it) {
    it.emplace_back();
};

// Writes values over what `json` holds. A stored object gains no blank field.
struct Writer {
    Json& json;
    bool is_stored = false;
    bool wrote_previous = false;

    template <class T>
    void operator()(const char* key, const T& value, unsigned flags = 0) {
        bool blank = false;
        if constexpr (Scalar<T>) blank = value == T{};
        if constexpr (Optional<T>) blank = !value;
        if constexpr (List<T>) blank = value.empty();
        // A stored frame's language is what its other fields imply.
        if constexpr (std::same_as<T, model::Language>) blank = is_stored;
        const bool omitted = (flags & sparse) != 0 || (is_stored && !json.contains(key));
        if ((flags & with_previous) == 0) wrote_previous = !(blank && omitted);
        if (!wrote_previous) return static_cast<void>(json.erase(key));
        blank && (flags & nullable) != 0 ? write(json[key], nullptr) : write(json[key], value);
    }

    template <class T>
    static void write(Json& to, const T& value) {
        if constexpr (Scalar<T> || std::is_null_pointer_v<T>) {
            to = value;
        } else if constexpr (std::same_as<T, judge::Verdict>) {
            to = verdict_name(value);
        } else if constexpr (std::same_as<T, model::Language>) {
            if (to.is_null()) to = language_names.at(static_cast<std::size_t>(value));
        } else if constexpr (Optional<T>) {
            value ? write(to, *value) : write(to, nullptr);
        } else if constexpr (List<T>) {
            if (!to.is_array() || to.size() != value.size()) to = Json::array();
            for (std::size_t i = 0; i < value.size(); ++i) write(to[i], value[i]);
        } else {
            if constexpr (requires { value.origin; }) to = value.origin ? *value.origin : Json();
            Writer writer{to, to.is_object()};
            if (!writer.is_stored) to = Json::object();
            fields(writer, value);
        }
    }
};

// Throws std::invalid_argument, which names the damaged field by its path.
struct Reader {
    const Origin& document;
    const Json& json;
    std::string path;

    template <class T>
    void operator()(const char* key, T& value, unsigned flags = 0) const {
        const std::string inner = path.empty() ? key : path + '/' + key;
        const auto found = json.find(key);
        if (found == json.end()) {
            if ((flags & required) != 0) throw std::invalid_argument("it lacks " + inner);
        } else if (!found->is_null() || (flags & nullable) == 0) {
            Reader{document, *found, inner}.read(value);
        }
    }

    void expect(bool holds, const char* what) const {
        if (!holds) throw std::invalid_argument(fmt::format("{} is not {}", path, what));
    }

    void read(judge::Verdict& value) const {
        using enum judge::Verdict;
        for (const judge::Verdict verdict : {pass, inconclusive, fail, error}) {
            value = verdict;
            if (json == std::string(verdict_name(verdict))) return;
        }
        expect(false, "a known verdict");
    }

    // A later version's language is shown like native code.
    void read(model::Language& value) const {
        for (std::size_t i = 0; i < language_names.size(); ++i) {
            if (json == language_names.at(i)) value = static_cast<model::Language>(i);
        }
    }

    template <class T>
    void read(T& value) const {
        if constexpr (Scalar<T>) {
            const Json sample = T{};
            if (sample.is_number_unsigned()) expect(json.is_number_unsigned(), "a count");
            expect(sample.is_number() ? json.is_number() : json.type() == sample.type(),
                   sample.is_string()   ? "text"
                   : sample.is_number() ? "a number"
                                        : "true or false");
            json.get_to(value);
        } else if constexpr (Optional<T>) {
            if (!json.is_null()) read(value.emplace(typename T::value_type{}));
        } else if constexpr (List<T>) {
            expect(json.is_array(), "a list");
            value.resize(json.size());
            for (std::size_t i = 0; i < value.size(); ++i)
                Reader{document, json[i], path + '/' + std::to_string(i)}.read(value[i]);
        } else {
            expect(json.is_object(), "an object");
            if constexpr (requires { value.origin; }) value.origin = Origin(document, &json);
            fields(*this, value);
            if constexpr (std::same_as<T, FaultEntry>) value.timing = timing_in(value.text);
        }
    }

    // A fault of a later version, or one whose numbers were masked, is still worth showing.
    static model::Timing timing_in(const std::string& fault) try {
        return scenario::parse_inject(fault).timing;
    } catch (const scenario::Mistake&) {
        return {};
    }
};

template <class T>
T decoded(Json json) {
    const Origin document = std::make_shared<const Json>(std::move(json));
    T value;
    Reader{document, *document}.read(value);
    return value;
}

template <class T>
std::optional<T> read_stored(const fs::path& file, const char* noun, const char* telling_key) {
    // Reading a FIFO or a device might never end.
    if (std::error_code error; !fs::is_regular_file(file, error)) return std::nullopt;
    const auto text = sys::read_file(file);
    if (!text) {
        const std::string cause = std::generic_category().message(errno);
        throw BadReport(fmt::format("cannot read {}: {}", file.native(), cause));
    }
    Json json = Json::parse(*text, nullptr, false);
    if (json.is_discarded())
        throw BadReport(file.native() + " is damaged: it is not JSON, or it is cut short");
    if (!json.contains("format") || !json.contains(telling_key))
        throw BadReport(fmt::format("{} is not a {} of faultrun's", file.native(), noun));
    if (const Json& format = json["format"];
        !format.is_number_integer() || format > format_version) {
        throw BadReport(fmt::format("{} has report format {}, which needs a newer faultrun",
                                    file.parent_path().native(), format.dump()));
    }
    try {
        return decoded<T>(std::move(json));
    } catch (const std::invalid_argument& damage) {
        throw BadReport(fmt::format("{} is damaged: {}", file.native(), damage.what()));
    }
}

template <class T>
Json encoded(const T& value) {
    Json json;
    Writer::write(json, value);
    return json;
}

// `keys` come first in the output, in their order.
template <class T>
std::string marked_text(const T& value, std::initializer_list<const char*> keys) {
    Json json{{"written_by", "faultrun"}, {"format", format_version}};
    for (const char* key : keys) json[key];
    if constexpr (List<T>) {
        Writer::write(json["runs"], value);
    } else {
        Writer::write(json, value);
    }
    return sys::replaced(json_text(json), "##[", R"(##\u005b)");
}

void add_to(Json& sum, const Json& more) {
    if (sum.is_object() && more.is_object()) {
        for (const auto& item : more.items()) add_to(sum[item.key()], item.value());
    } else if (sum.is_array() && more.is_array()) {
        sum.insert(sum.end(), more.begin(), more.end());
    } else if (sum.is_number_integer() && more.is_number_integer()) {
        sum = sum.get<std::uint64_t>() + more.get<std::uint64_t>();
    } else {
        sum = more;
    }
}

}  // namespace

std::string json_text(const Json& json) {
    return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::string json_text(const Run& run) {
    return json_text(encoded(run));
}

std::string json_text(const Summary& summary) {
    return summary.merged ? marked_text(summary, {"runs", "parts", "unfinished", "missing"})
                          : marked_text(summary, {"runs"});
}

std::string json_text(const std::vector<CallListing>& listings) {
    return marked_text(listings, {});
}

std::string json_text(const std::vector<PlannedRun>& runs) {
    return marked_text(runs, {});
}

std::string json_text(const Diagnosis& diagnosis) {
    return marked_text(diagnosis, {"ok", "checks"});
}

std::optional<Run> read_report(const fs::path& folder) {
    return read_stored<Run>(folder / "report.json", "report", "verdict");
}

std::optional<Summary> read_summary(const fs::path& folder) {
    return read_stored<Summary>(folder / "summary.json", "summary", "runs");
}

Summary sum_of(const Summary& earlier, const Summary& later) {
    Json sum = encoded(earlier);
    add_to(sum, encoded(later));
    return decoded<Summary>(std::move(sum));
}

}  // namespace faultrun::report
