#include "run/power/change_log.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>

#include "faults/engine/matcher.hpp"
#include "run/power/power_steps.hpp"
#include "trace/core/proc.hpp"

namespace faultrun::run {

namespace {

using power::Change;
using power::Index;
using power::none;

constexpr std::size_t open_file_limit = 32;
// A stack costs more than most calls do, and later calls mostly come from lines that are known.
constexpr Index changes_with_stacks = 1000;
constexpr int late_stacks_of_a_kind = 50;

power::RecordWriter::PathTest disk_of(const LaunchContext& context) {
    const Fault* fault = find_power_loss(context.scenario);
    if (fault == nullptr || fault->selector.path.empty())
        return [](const std::string&) { return true; };
    return [pattern = faults::PathPattern(fault->selector.path, context.directory),
            top = context.directory](const std::string& path) {
        return pattern.covers(path.empty() ? top : top + '/' + path);
    };
}

}  // namespace

ChangeLog::ChangeLog(LaunchContext& context, const Streams& streams)
    : writer(record_folder(context.setting), context.directory, disk_of(context)),
      context_(context),
      streams_(streams) {}

std::optional<std::string> ChangeLog::inside(const std::string& path) const {
    const std::string& top = context_.directory;
    if (!power::is_at_or_beneath(path, top)) return std::nullopt;
    return path.substr(std::min(path.size(), top.size() + 1));
}

Index ChangeLog::known_node(const trace::Caller& caller, const trace::Target& target) const {
    const Index node = writer.find(target.id.device, target.id.inode);
    if (node == none || writer.has_name(node)) return node;
    // The number of a file that is gone may be another's by now.
    if (!inside(target.path)) return none;
    const auto status = power::status_of(
        target.fd >= 0 ? trace::proc::fd_path(caller.tid, target.fd) : target.path);
    return status && status->st_nlink > 0 && status->st_ino == target.id.inode ? none : node;
}

Index ChangeLog::node_of(const trace::Caller& caller, const trace::Target& target) {
    const auto path = inside(target.path);
    if (path && known_node(caller, target) == none) writer.observed_entry(*path);
    return known_node(caller, target);
}

ChangeLog::File ChangeLog::open(Index node, const trace::Caller& caller,
                                const trace::Target& target) {
    if (const auto found = files_.find(node); found != files_.end()) return found->second;
    if (files_.size() == open_file_limit) files_.clear();
    sys::Fd file = power::open_own(
        target.fd >= 0 ? trace::proc::fd_path(caller.tid, target.fd) : target.path, O_RDONLY);
    power::Status status{};
    if (::fstat(file.get(), &status) < 0 || writer.find(status.st_dev, status.st_ino) != node)
        return nullptr;
    return files_[node] = std::make_shared<const sys::Fd>(std::move(file));
}

Index ChangeLog::site_of(const trace::Call& call, const Change& change) {
    power::Site site{std::string(call.syscall->name)};
    const int label = change.node != none ? writer.catalogue.nodes[change.node].label : 0;
    if (writer.size() < changes_with_stacks ||
        ++late_stacks_[{change.kind, label}] <= late_stacks_of_a_kind)
        site.stack = context_.unwinder.stack(call.caller.pid, call.caller.tid);
    std::string key = site.syscall;
    for (const Frame& it : site.stack.frames)
        key += fmt::format(" {}+{} {}:{}", it.module, it.offset, it.file, it.line);
    const auto [found, is_new] = sites_.try_emplace(key, static_cast<Index>(sites_.size()));
    if (is_new) writer.catalogue.sites.push_back(std::move(site));
    return found->second;
}

void ChangeLog::count_output() {
    if (is_output_stopped_) return;
    if (!context_.scenario.is_server()) {
        writer.catalogue.printed = streams_.printed_bytes();
    } else if (const auto status = power::status_of(context_.setting.workload_stdout())) {
        writer.catalogue.printed = status->st_size;
    }
}

void ChangeLog::stop_output() {
    count_output();
    is_output_stopped_ = true;
}

void ChangeLog::add(Change change) {
    count_output();
    change.printed = writer.catalogue.printed;
    // Files get their times from this clock.
    timespec now{};
    ::clock_gettime(CLOCK_REALTIME_COARSE, &now);
    change.time = power::nanoseconds_of(now);
    writer.add(change);
    const bool awaits_ready = context_.scenario.is_server() || context_.scenario.ready.is_given();
    if (awaits_ready && !context_.launch().ready)
        writer.catalogue.changes_before_ready = writer.size();
}

// The bytes are read from the file, since another thread may have changed the program's buffer.
std::uint64_t ChangeLog::add_write(Change change, const sys::Fd& file, std::uint64_t from,
                                   std::uint64_t to) {
    change.kind = power::ChangeKind::write;
    std::vector<power::Extent> stored;
    const auto watched = watched_.find(change.node);
    if (watched != watched_.end()) stored = watched->second.scanner.changed(writer, from, to);
    change.bytes = {from, 0, writer.data_size()};
    power::read_range(file.get(), from, to - from, [&](std::string_view piece) {
        writer.add_data(piece);
        change.bytes.length += piece.size();
    });
    const std::uint64_t end = change.bytes.end();
    if (change.bytes.length > 0) add(change);
    // The write's first and last page may hold stores too.
    for (const power::Extent& pages : stored) {
        for (const power::Extent& rest :
             {pages.clipped(0, from), pages.clipped(end, power::file_end)}) {
            change.bytes = rest;
            if (rest.length > 0) add(change);
        }
    }
    return end;
}

void ChangeLog::add_resize(Change change, std::uint64_t size) {
    // The kernel first zeroes the rest of the new last page, and that can reach the disk alone.
    Change zeroing = change;
    zeroing.kind = power::ChangeKind::write;
    zeroing.bytes =
        power::Extent{0, writer.size_of(change.node)}.clipped(size, power::page_end(size));
    if (zeroing.bytes.length > 0) add(zeroing);
    change.kind = power::ChangeKind::resize;
    change.size = size;
    add(change);
    if (const auto watched = watched_.find(change.node); watched != watched_.end())
        watched->second.scanner.forget_from(size);
}

void ChangeLog::watch_pages(const Change& cause, const File& file) {
    if (!watched_.contains(cause.node))
        watched_.emplace(cause.node, Watched{cause, PageScanner(file)});
}

void ChangeLog::scan(Index node, std::uint64_t from, std::uint64_t to) {
    const auto [begin, end] =
        node == none ? std::pair(watched_.begin(), watched_.end()) : watched_.equal_range(node);
    for (auto it = begin; it != end; ++it) {
        Change change = it->second.cause;
        change.kind = power::ChangeKind::write;
        for (const power::Extent& pages : it->second.scanner.changed(writer, from, to)) {
            change.bytes = pages;
            add(change);
        }
    }
}

}  // namespace faultrun::run
