// Adds changes to the record, each with its time, its line of code, and the output so far.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "power/record/record_writer.hpp"
#include "run/observers/observer.hpp"
#include "run/power/page_scanner.hpp"
#include "run/steps/streams.hpp"

namespace faultrun::run {

class ChangeLog {
public:
    using File = std::shared_ptr<const sys::Fd>;

    ChangeLog(LaunchContext& context, const Streams& streams);

    power::RecordWriter writer;

    /// A path relative to the run directory, or nothing if it is outside.
    std::optional<std::string> inside(const std::string& path) const;
    /// The node of a file in the run directory, if the record has it.
    power::Index known_node(const trace::Caller& caller, const trace::Target& target) const;
    /// The same, after taking in a file that a process which is not traced has made.
    power::Index node_of(const trace::Caller& caller, const trace::Target& target);
    /// The file, open for reading. It is null if that fails.
    File open(power::Index node, const trace::Caller& caller, const trace::Target& target);

    /// The call's thread must be stopped.
    power::Index site_of(const trace::Call& call, const power::Change& change);
    void add(power::Change change);
    /// Adds a write of what the file now holds between two offsets, and returns where that ends.
    std::uint64_t add_write(power::Change change, const sys::Fd& file, std::uint64_t from,
                            std::uint64_t to);
    void add_resize(power::Change change, std::uint64_t size);

    /// From now on the file may change with no call. Such changes are put down to `cause`.
    void watch_pages(const power::Change& cause, const File& file);
    /// Adds those changes, for one file or with `none` for all.
    void scan(power::Index node, std::uint64_t from = 0, std::uint64_t to = power::file_end);

    /// No later output counts.
    void stop_output();
    void count_output();

private:
    struct Watched {
        power::Change cause;
        PageScanner scanner;
    };

    LaunchContext& context_;
    const Streams& streams_;
    bool is_output_stopped_ = false;
    std::map<power::Index, File> files_;
    std::map<power::Index, Watched> watched_;
    std::map<std::string, power::Index> sites_;
    /// How many stacks were taken late in the run, by kind of change and label of file.
    std::map<std::pair<power::ChangeKind, int>, int> late_stacks_;
};

}  // namespace faultrun::run
