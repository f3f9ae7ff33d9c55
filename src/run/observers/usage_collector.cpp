#include "run/observers/usage_collector.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>

#include "faults/engine/matcher.hpp"
#include "faults/engine/stable_path.hpp"
#include "run/batch/observation_codec.hpp"
#include "sys/lookup.hpp"
#include "trace/core/proc.hpp"

namespace faultrun::run {

namespace {

using sys::Family;

constexpr std::size_t most_used_files = 200'000;
constexpr Duration idle_stretch = std::chrono::seconds(1);
// An event loop's timers and a runtime's own threads take less than one part in so many.
constexpr int idle_share = 20;

// A listener's address and its clients' may differ in the host.
std::string_view port_or_path(std::string_view address) {
    return address.substr(address.starts_with("unix:") ? 0 : address.rfind(':') + 1);
}

}  // namespace

void UsageCollector::add_to(trace::Plan& plan) const {
    plan.add_calls(trace::syscalls_of({Family::open, Family::stat, Family::list, Family::spawn,
                                       Family::rename, Family::remove, Family::mkdir,
                                       Family::truncate, Family::connect, Family::accept}));
    plan.add_calls({SYS_bind, SYS_listen, SYS_chdir});
}

FileUse* UsageCollector::entry_for(const std::string& path) {
    const std::string name(faults::relative_to(context_.directory, path));
    if (files_.size() >= most_used_files && !files_.contains(name)) return nullptr;
    return &files_.try_emplace(name, FileUse{name}).first->second;
}

// Python lists each folder on its path, and pytest looks at every file beneath its own.
bool UsageCollector::is_search_for_code(const trace::Call& call) {
    for (const Frame& frame : context_.unwinder.stack(call.caller.pid, call.caller.tid).frames) {
        if (!is_library(frame)) break;
        if (sys::contains(frame.file, "importlib") || sys::contains(frame.file, "/_pytest/"))
            return true;
    }
    return false;
}

void UsageCollector::note_file(const trace::Call& call, const trace::Target& target) {
    using Type = trace::Target::Type;
    const Family family = call.family();
    const std::uint64_t flags = family == Family::open ? trace::open_flags(call) : 0;
    const bool changes = (flags & O_ACCMODE) != O_RDONLY || (flags & O_CREAT) != 0 ||
                         family == Family::rename || family == Family::remove ||
                         family == Family::mkdir || family == Family::truncate;
    if (target.type == Type::missing && !changes) return;
    FileUse* use = entry_for(target.path);
    if (use == nullptr) return;
    for (const std::string& link : target.via) {
        if (FileUse* passed = entry_for(link)) passed->is_input = true;
    }
    use->is_changed = use->is_changed || changes;
    const bool is_private_folder =
        family == Family::mkdir && call.int_arg(call.is("mkdir") ? 1 : 2) == S_IRWXU;
    if (target.type == Type::missing && ((flags & O_EXCL) != 0 || is_private_folder))
        use->is_temporary = true;
    const bool is_replaced =
        (flags & O_TRUNC) != 0 || (family == Family::rename && &target == &call.targets->back());
    if (target.type == Type::missing || is_replaced) outputs_.insert(use->path);
    if (outputs_.contains(use->path)) return;

    if (family == Family::list) {
        if (!use->is_listed && !is_search_for_code(call)) use->is_listed = true;
    } else if (target.type == Type::directory) {
        use->is_input = use->is_input || call.is("chdir");
    } else if (!use->is_input) {
        use->is_input =
            family != Family::stat || use->path.starts_with('/') || !is_search_for_code(call);
    }
}

bool UsageCollector::call_started(const trace::Call& call) {
    const Family family = call.family();
    if (family == Family::read || family == Family::write || family == Family::wait) return false;
    for (const trace::Target& target : *call.targets) {
        const bool is_named = target.fd < 0 || family == Family::list;
        if (target.is_file() && is_named && target.path.starts_with('/')) note_file(call, target);
    }
    if (!call.acts_on(trace::Target::Type::socket)) return false;
    const trace::Target& socket = *call.target();
    if (call.is("bind")) bound_.emplace(port_or_path(*socket.local));
    if (family == Family::connect) dialled_.emplace(port_or_path(*socket.peer));
    if (!call.is("listen") && family != Family::accept) return false;
    socket.local.capture();
    return true;
}

void UsageCollector::call_returned(const trace::Call& call, long result) {
    const bool accepts = call.family() == Family::accept;
    if (result < 0 || (!accepts && !call.is("listen")) || call.target() == nullptr) return;
    const std::string& address = *call.target()->local;
    if (accepts) {
        has_accepted_ = has_accepted_ || sys::contains(outside_listeners(), address);
    } else if (bound_.contains(std::string(port_or_path(address))) &&
               !address.starts_with("unix:@") && !sys::contains(listeners_, address)) {
        listeners_.push_back(address);
    }
}

std::vector<std::string> UsageCollector::outside_listeners() const {
    std::vector<std::string> outside = listeners_;
    std::erase_if(outside, [this](const std::string& it) {
        return dialled_.contains(std::string(port_or_path(it)));
    });
    return outside;
}

void UsageCollector::between_steps() {
    const Time now = Clock::now();
    if (was_ended_ || context_.scenario.is_server() || now < last_look_ + idle_stretch) return;
    Duration cpu{};
    for (const trace::Caller& thread : context_.tracer.threads()) {
        const auto time = trace::proc::cpu_time(thread.tid).value_or(trace::proc::CpuTime{});
        cpu += time.running + time.queued;
    }
    const Duration used = cpu - std::exchange(cpu_at_last_look_, cpu);
    const Duration passed = now - std::exchange(last_look_, now);
    was_ended_ = used >= Duration{} && used < passed / idle_share && !outside_listeners().empty();
    if (was_ended_) context_.deadline = now;
}

void UsageCollector::finish() {
    Usage usage{.listeners = outside_listeners(), .serves = has_accepted_ || was_ended_};
    for (std::string& address : usage.listeners) {
        if (address.starts_with("unix:"))
            address =
                "unix:" + std::string(faults::relative_to(context_.directory, address.substr(5)));
    }
    for (auto& entry : files_) usage.files.push_back(std::move(entry.second));
    save_usage(context_.setting.capture_folder, usage);
}

}  // namespace faultrun::run
