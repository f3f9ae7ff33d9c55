#include "run/observers/call_site_collector.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <re2/re2.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>
#include <bit>
#include <filesystem>

#include "faults/engine/matcher.hpp"
#include "faults/engine/stable_path.hpp"
#include "model/name_shapes.hpp"
#include "model/ports.hpp"
#include "run/batch/observation_codec.hpp"
#include "sys/files.hpp"
#include "sys/glob.hpp"
#include "trace/core/descriptors.hpp"
#include "trace/core/proc.hpp"
#include "trace/decode/address.hpp"
#include "trace/decode/buffers.hpp"

namespace faultrun::run {

namespace {

namespace fs = std::filesystem;
using sys::Family;
using trace::Call;
using trace::Target;

constexpr std::size_t site_limit = 5000;
constexpr std::size_t call_limit = 20'000'000;
constexpr std::size_t channel_limit = 64;
constexpr std::uint64_t searches_for_requester = 4;
// An archiver reads every file from one line, and that is one place.
constexpr std::size_t targets_told_apart = 4;
constexpr std::array site_families{Family::read,   Family::write,   Family::open,     Family::sync,
                                   Family::rename, Family::mkdir,   Family::truncate, Family::wait,
                                   Family::accept, Family::connect, Family::shutdown, Family::list,
                                   Family::spawn,  Family::thread};

bool is_system_file(std::string_view path) {
    constexpr std::array roots{"/usr/", "/lib", "/etc/", "/proc/", "/sys/", "/bin/", "/sbin/"};
    return std::ranges::any_of(roots, [&](const char* root) { return path.starts_with(root); }) ||
           path.find("/lib/python") != std::string_view::npos;
}

bool changes(const Call& call, Family family) {
    if (family == Family::open) return (trace::open_flags(call) & O_ACCMODE) != O_RDONLY;
    return family == Family::write || family == Family::sync || family == Family::rename ||
           family == Family::mkdir || family == Family::truncate;
}

CallSite::Kind site_kind_of(const Target* target) {
    if (target == nullptr) return CallSite::Kind::none;
    switch (target->type) {
        case Target::Type::missing:
        case Target::Type::regular: return CallSite::Kind::file;
        case Target::Type::directory: return CallSite::Kind::directory;
        case Target::Type::device: return CallSite::Kind::device;
        case Target::Type::pipe: return CallSite::Kind::pipe;
        case Target::Type::socket: return CallSite::Kind::socket;
        case Target::Type::other: break;
    }
    return CallSite::Kind::other;
}

bool is_idle(const Call& call, Family family, const Target* target) {
    if (target == nullptr) return false;
    if (family == Family::open)
        return target->type == Target::Type::missing && (trace::open_flags(call) & O_CREAT) == 0;
    if (family != Family::read && family != Family::write) return false;
    const Target& last = call.targets->back();
    const Target* source = last.is_source ? &last : family == Family::read ? target : nullptr;
    return *call.bytes == 0 || (source != nullptr && source->type == Target::Type::regular &&
                                trace::bytes_left_in(call, *source) == 0);
}

// Go's runtime sets a handler for every signal that it can.
bool is_go_process(const trace::proc::Status& status) {
    constexpr int nearly_all = 50;
    return std::popcount(status.caught) >= nearly_all;
}

bool overwrites(const Call& call, Family family, const Target& target) {
    if (family == Family::rename || family == Family::truncate) return true;
    return family == Family::open && target.type == Target::Type::regular &&
           changes(call, family) && (trace::open_flags(call) & O_APPEND) == 0;
}

std::string role_of(const std::string& lineage) {
    std::string role = "1";
    for (const char c : lineage) role += c == '.' ? ".*" : "";
    return role;
}

// Java's own I/O goes through libjava, libnio and libnet, and only its threads through libjvm.
bool is_by_jvm(const Stack& stack) {
    const auto maker = std::ranges::find_if(
        stack.frames, [](const Frame& it) { return it.is_native() && !it.runtime; });
    if (maker == stack.frames.end() || !maker->is_jvm()) return false;
    return !has_function(stack, "JVM_StartThread") || has_function(stack, "JNI_CreateJavaVM");
}

// Of the set of frames, so that the depth of a recursion makes no difference. Beneath a
// language's frames, the interpreter takes other ways as it warms up.
std::uint64_t hash_of(Stack& stack) {
    if (!stack.frames.empty() && !stack.frames.front().is_native())
        std::erase_if(stack.frames, [](const Frame& frame) { return frame.is_native(); });
    std::set<std::uint64_t> frames;
    for (const Frame& frame : stack.frames) {
        const std::hash<std::string> hash;
        frames.insert(!frame.is_native() ? hash(frame.function) * 31 + frame.line
                                         : hash(frame.module) * 31 + frame.offset);
        // Thousands of lines may each be the first to use a class.
        if (frame.function == java_class_loading) break;
    }
    std::uint64_t code = 0;
    for (const std::uint64_t frame : frames) code = (code ^ frame) * 0x100000001b3;
    return code;
}

// Whether the user's goroutine is found depends on timing, so it names a site and is not hashed.
void add_requester(stacks::Unwinder& unwinder, const trace::Caller& thread, Stack& stack) {
    if (!has_function(stack, goroutine_end) || own_frame(stack) != nullptr) return;
    const Stack led = unwinder.stack(thread.pid, thread.tid);
    stack.frames.insert(stack.frames.end(), led.frames.begin() + std::ssize(thread_frames(led)),
                        led.frames.end());
}

// A port, or a socket file's name: what a listener's address and its clients' have in common.
std::string service_of(const std::string& address) {
    return address.substr(address.find_last_of(":/") + 1);
}

// The folders that two globs share, and all beneath them.
std::string cover_both(const std::string& a, const std::string& b) {
    const auto same = std::ranges::mismatch(a, b).in1 - a.begin();
    const std::size_t slash = a.substr(0, same).rfind('/');
    return slash == std::string::npos ? "**" : a.substr(0, slash) + "/**";
}

}  // namespace

CallSiteCollector::CallSiteCollector(LaunchContext& context, const Recorder& recorder)
    : Observer(context), recorder_(recorder) {
    std::error_code error;
    for (const fs::directory_entry& entry : fs::directory_iterator(directory_, error)) {
        if (entry.is_directory(error)) folders_.insert(entry.path().filename());
    }
    for (const CarriedFile& link : context.scenario.links)
        links_.push_back({fs::weakly_canonical(link.source, error), link.destination});
}

// A linked file goes by its name in the run directory, which is the same on every machine.
std::string CallSiteCollector::relative(const std::string& path) const {
    for (const CarriedFile& link : links_) {
        if (path == link.source || sys::is_beneath(path, link.source))
            return link.destination + path.substr(link.source.size());
    }
    return std::string(faults::relative_to(directory_, path));
}

void CallSiteCollector::add_to(trace::Plan& plan) const {
    for (const Family family : site_families) plan.add_calls(trace::syscalls_of({family}));
}

bool CallSiteCollector::is_of_interest(const Call& call, const Target* target) const {
    if (target == nullptr || !target->is_file() || target->stream) return true;
    return context_.setting.probe.system_files || target->path.starts_with(directory_) ||
           !is_system_file(target->path) ||
           (!target->is_source && changes(call, call.syscall->family));
}

bool CallSiteCollector::call_started(const Call& call) {
    const Family family = call.family();
    if (!context_.counts_calls || call.by_loader || call.restarted ||
        std::ranges::count(site_families, family) == 0) {
        return false;
    }
    if (changes(call, family)) {
        for (const Target& target : *call.targets) {
            if (overwrites(call, family, target)) replaced_.insert(name_of(target));
        }
    }
    if (family == Family::wait || family == Family::spawn || family == Family::thread) {
        add(call, family, nullptr);
    } else if (family == Family::rename && !call.targets->empty()) {
        add(call, family, &call.targets->back());
    } else {
        for (const Target& target : *call.targets) {
            if (is_of_interest(call, &target))
                add(call, target.is_source ? Family::read : family, &target);
        }
    }
    return in_progress_.contains(call.id);
}

std::string CallSiteCollector::name_of(const Target& target) {
    if (target.type == Target::Type::socket) {
        if (context_.listener_of(target) != nullptr) return "";
        // Asking for the peer takes calls inside the program.
        std::string& peer = peers_[target.id];
        if (peer.empty()) peer = target.peer->empty() ? "unix:" : *target.peer;
        if (!peer.starts_with("unix:")) return with_port_name(peer, context_.setting.ports);
        const std::string_view path = std::string_view(peer).substr(5);
        return path.empty() ? "" : "unix:" + std::string(faults::relative_to(directory_, path));
    }
    if (!target.path.starts_with('/')) return "";
    const auto [entry, is_new] = globs_.try_emplace(target.path);
    if (is_new) {
        entry->second = recorder_.place_of(relative(target.path));
        // The kernel names a file that has no name by its inode.
        static const re2::RE2 unnamed(R"((^|/)#[0-9*]+$)");
        re2::RE2::Replace(&entry->second, unnamed, R"(\1#*)");
    }
    return entry->second;
}

std::string CallSiteCollector::mount_of(const Target& target) const {
    const std::string path = relative(target.path);
    if (!path.starts_with('/')) {
        const std::string top(path.substr(0, path.find('/')));
        return folders_.contains(top) ? sys::glob_escape(top) : ".";
    }
    const std::string parent = fs::path(path).parent_path();
    const bool holds_more = directory_.starts_with(parent) || is_system_file(path);
    return holds_more ? "" : recorder_.place_of(parent);
}

void CallSiteCollector::look_inside(const Call& call, const Target* target, CallSite& site,
                                    Details& details) {
    const trace::proc::Status status = trace::proc::status(call.caller.tid);
    site.handled = status.caught & ~status.blocked;
    site.has_goroutines = is_go_process(status);
    const auto parent = context_.tracer.parent_of(call.caller.pid);
    site.run_by_shell = is_shell(site.program) || (parent && is_shell(parent->program));
    if (target == nullptr || target->fd < 0 || !target->may_block()) return;
    site.blocking = (trace::proc::fd_info(call.caller.tid, target->fd).flags & O_NONBLOCK) == 0 &&
                    (call.message_flags() & MSG_DONTWAIT) == 0;
    std::uint64_t interrupting = 0;
    bool is_stream = true;
    // The caller is stopped, so this is done at once.
    context_.tracer.in_process(call.caller.pid, [&](trace::Remote& remote) {
        if (target->type == Target::Type::socket) {
            is_stream = trace::socket_option(remote, target->fd, SO_TYPE) != SOCK_DGRAM;
            details.own_end = service_of(trace::address_text(trace::own_name(remote, target->fd)));
        }
        using KernelAction = std::array<std::uint64_t, 4>;  // Handler, flags, restorer, mask.
        for (int signal = 1; signal < SIGSYS; ++signal) {
            const std::uint64_t bit = std::uint64_t{1} << (signal - 1);
            if ((site.handled & bit) == 0) continue;
            const std::uint64_t action = remote.put(KernelAction{});
            if (remote.call(SYS_rt_sigaction, signal, 0, action, sizeof bit) == 0 &&
                (remote.get<KernelAction>(action)[1] & SA_RESTART) == 0) {
                interrupting |= bit;
            }
        }
    });
    site.interrupting = interrupting;
    site.idle = site.idle || !is_stream;
}

// A process has set its handlers by the time that it has a second thread.
bool CallSiteCollector::has_goroutines(const trace::Caller& thread) {
    const auto [entry, is_new] = go_processes_.try_emplace(thread.process + ' ' + thread.program);
    if (is_new) entry->second = is_go_process(trace::proc::status(thread.tid));
    return entry->second;
}

void CallSiteCollector::add(const Call& call, Family family, const Target* target) {
    if (found_.calls.size() == call_limit) {
        found_.overflowed = true;
        return;
    }
    CallSite site{.family = family,
                  .main_thread = call.caller.is_main() || has_goroutines(call.caller),
                  .kind = site_kind_of(target)};
    site.process = role_of(call.caller.process);
    site.stack = context_.unwinder.stack(call.caller.pid, call.caller.tid, stacks::Detail::all);
    site.by_jvm = is_by_jvm(site.stack);
    site.code = hash_of(site.stack);
    site.idle = is_idle(call, family, target);
    if (target != nullptr) {
        site.stream = target->stream.value_or(-1);
        site.target = name_of(*target);
        if (target->is_file()) site.mount = mount_of(*target);
        if (const std::string* listener = context_.listener_of(*target)) {
            site.local = listener->starts_with("unix:")
                             ? "unix:" + relative(listener->substr(5))
                             : with_port_name(*listener, context_.setting.ports);
        }
    }
    const std::string stack_key =
        fmt::format("{} {} {} {} {} {} {} {} {} ", site.code, static_cast<int>(family),
                    site.process, call.caller.program, site.main_thread,
                    static_cast<int>(site.kind), site.stream, site.idle, site.mount + site.local);
    const bool has_port_name = site.kind == CallSite::Kind::socket && site.target.ends_with('}');
    const std::string shape = has_port_name ? site.target : without_numbers(site.target);
    auto position = positions_.find(stack_key + shape);
    const bool is_one_of_many = position == positions_.end() &&
                                site.kind != CallSite::Kind::socket &&
                                targets_per_stack_[stack_key] >= targets_told_apart;
    if (is_one_of_many) position = positions_.find(stack_key + "\n");
    if (position == positions_.end()) {
        if (found_.sites.size() == site_limit) {
            found_.overflowed = true;
            return;
        }
        ++targets_per_stack_[stack_key];
        position =
            positions_.emplace(stack_key + (is_one_of_many ? "\n" : shape), found_.sites.size())
                .first;
        site.syscall = call.syscall->name;
        site.program = call.caller.program;
        site.started_as = call.caller.started_as;
        site.changes = changes(call, family);
        site.after_fault = recorder_.is_after_fault();
        Details& fresh = details_.emplace_back(Details{shape});
        if (site.kind == CallSite::Kind::socket) fresh.other_end = service_of(*target->peer);
        look_inside(call, target, site, fresh);
        found_.sites.push_back(site);
    }

    const std::uint32_t index = position->second;
    CallSite& known = found_.sites[index];
    Details& details = details_[index];
    if (known.target != site.target) {
        if (details.shape != shape) details.shape = cover_both(details.shape, shape);
        known.target = details.shape;
    }
    if (++known.count <= searches_for_requester)
        add_requester(context_.unwinder, call.caller, known.stack);
    if (family == Family::write) known.last_bytes = *call.bytes;
    found_.calls.push_back(index);
    const bool is_channel =
        site.kind == CallSite::Kind::pipe || site.kind == CallSite::Kind::socket;
    if (is_channel && (family == Family::read || family == Family::write)) {
        Users& users = users_[target->id];
        (family == Family::read ? users.readers : users.writers).insert(call.caller.process);
        if (details.channels.size() < channel_limit)
            details.channels.emplace(target->id, call.caller.process);
    }
    if (is_channel || family == Family::wait)
        in_progress_.emplace(call.id, std::pair(index, context_.tracer.now()));
}

void CallSiteCollector::call_returned(const Call& call, long result) {
    while (const auto entry = in_progress_.extract(call.id)) {
        CallSite& site = found_.sites[entry.mapped().first];
        site.waited += context_.tracer.now() - entry.mapped().second;
        if (site.family == Family::connect && site.count == 1 && result < 0 &&
            result != -EINPROGRESS)
            site.idle = true;
        if (call.syscall->buffer != sys::Buffer::none)
            site.largest = std::max(site.largest, trace::moved_bytes(call, result));
    }
}

void CallSiteCollector::trace_channels(CallSite& site, const Details& details) const {
    if (site.stream >= 0) return;
    if (site.kind == CallSite::Kind::socket) {
        // Only socketpair makes a connection with no name at either end.
        const bool is_pair = details.own_end.empty() && details.other_end.empty();
        if (is_pair || own_services_.contains(details.own_end) ||
            own_services_.contains(details.other_end))
            site.reach = CallSite::Reach::inside;
        return;
    }
    bool shared = false;
    bool both_ends = false;
    for (const auto& [id, process] : details.channels) {
        const Users& users = users_.at(id);
        std::set<std::string> all = users.readers;
        all.insert(users.writers.begin(), users.writers.end());
        shared = shared || all.size() > 1;
        both_ends = both_ends || (!users.readers.empty() && !users.writers.empty());
        const std::string parent = process.substr(0, process.rfind('.'));
        site.parent_reads =
            site.parent_reads || (parent != process && users.readers.contains(parent));
    }
    if (site.kind != CallSite::Kind::pipe || (!site.target.empty() && !both_ends)) return;
    site.reach = shared ? CallSite::Reach::inside : CallSite::Reach::same_process;
}

void CallSiteCollector::signalled(const trace::Caller& /*thread*/, const siginfo_t& info) {
    if (info.si_code <= 0 && recorder_.is_traced(info.si_pid))
        found_.own_signals |= std::uint64_t{1} << (info.si_signo - 1);
}

void CallSiteCollector::finish() {
    for (const auto& [id, entry] : in_progress_)
        found_.sites[entry.first].waited += context_.tracer.now() - entry.second;
    std::set<std::string> dialled;
    for (std::size_t i = 0; i < details_.size(); ++i) {
        if (found_.sites[i].family == Family::connect) dialled.insert(details_[i].other_end);
    }
    for (std::size_t i = 0; i < details_.size(); ++i) {
        const std::string& service = details_[i].own_end;
        if (found_.sites[i].family == Family::accept && !service.empty() &&
            dialled.contains(service))
            own_services_.insert(service);
    }
    for (std::size_t i = 0; i < details_.size(); ++i) trace_channels(found_.sites[i], details_[i]);
    for (CallSite& site : found_.sites) {
        const auto is_named = [&](const std::string& it) {
            return sys::glob_matches(site.target, it);
        };
        site.replaces = site.kind == CallSite::Kind::file && site.changes &&
                        std::ranges::any_of(replaced_, is_named);
    }
    save_call_sites(context_.setting.capture_folder, found_);
}

}  // namespace faultrun::run
