#include "report/output_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "sys/ends.hpp"
#include "sys/files.hpp"

namespace faultrun::report {

namespace {

struct StreamFiles {
    const char* out;
    const char* err;
};

constexpr StreamFiles program_files{"stdout.txt", "stderr.txt"};
constexpr StreamFiles workload_files{"workload.stdout.txt", "workload.stderr.txt"};
constexpr StreamFiles recovery_files{"recovery.stdout.txt", "recovery.stderr.txt"};
constexpr std::string_view service_prefix = "service.";
constexpr std::string_view service_suffix = ".output.txt";
constexpr std::size_t service_name_limit = 100;

bool is_plain_in_name(unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
}

// A name that cannot be a file's gives way to the service's number.
std::string service_file(const std::string& name, std::size_t index) {
    const bool fits =
        name.size() <= service_name_limit && std::ranges::all_of(name, is_plain_in_name);
    return fmt::format("{}{}{}", service_prefix, fits ? name : fmt::format(".{}", index + 1),
                       service_suffix);
}

}  // namespace

bool is_output_name(std::string_view name) {
    const auto is_among = [&](const StreamFiles& it) { return name == it.out || name == it.err; };
    return std::ranges::any_of(std::array{program_files, workload_files, recovery_files},
                               is_among) ||
           (name.starts_with(service_prefix) && name.ends_with(service_suffix) &&
            std::ranges::all_of(name, is_plain_in_name));
}

OutputFile program_output(const Run& run, Stream stream) {
    return stream == Stream::out ? OutputFile{program_files.out, run.left_out.stdout_bytes}
                                 : OutputFile{program_files.err, run.left_out.stderr_bytes};
}

std::vector<OutputFile> other_outputs(const Run& run) {
    std::vector<OutputFile> files;
    // A stored report may name any file.
    const auto add = [&](const std::vector<OutputFile>& more) {
        for (const OutputFile& it : more) {
            if (is_output_name(it.file)) files.push_back(it);
        }
    };
    if (run.workload) add(run.workload->output);
    if (run.recovery) add(run.recovery->output);
    for (const ServiceEntry& service : run.services) add(service.output);
    return files;
}

void write_outputs(Run& run, const Observation& seen, const Secrets& secrets,
                   const std::filesystem::path& capture_folder,
                   const std::filesystem::path& folder) {
    const auto write = [&](const std::string& name, sys::Ends output) {
        secrets.hide(output);
        sys::replace_file(folder / name, output.text());
        return OutputFile{name, output.left_out};
    };
    const auto copy = [&](const char* name) {
        return write(name, sys::read_ends(capture_folder / name, sys::captured_end_bytes)).left_out;
    };
    const auto write_both = [&](const StreamFiles& names, const Printed& printed) {
        return std::vector{write(names.out, sys::Ends::of(printed.out)),
                           write(names.err, sys::Ends::of(printed.err))};
    };
    run.left_out.stdout_bytes = copy(program_files.out);
    run.left_out.stderr_bytes = copy(program_files.err);
    if (run.workload) run.workload->output = write_both(workload_files, seen.workload->printed);
    if (run.recovery) {
        run.recovery->output = write_both(recovery_files, seen.recovery_printed);
        run.recovery->left_out.stdout_bytes = run.recovery->output.front().left_out;
        run.recovery->left_out.stderr_bytes = run.recovery->output.back().left_out;
    }
    for (std::size_t i = 0; i < seen.services.size(); ++i) {
        const HelperRecord& service = seen.services[i];
        run.services.at(i).output = {
            write(service_file(service.name, i), sys::Ends::of(service.printed.out))};
    }
}

}  // namespace faultrun::report
