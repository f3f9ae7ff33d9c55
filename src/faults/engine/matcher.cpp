#include "faults/engine/matcher.hpp"

#include <algorithm>
#include <filesystem>

#include "faults/engine/stable_path.hpp"
#include "sys/glob.hpp"
#include "sys/lookup.hpp"

namespace faultrun::faults {

namespace {

namespace fs = std::filesystem;

using sys::contains;

std::string joined(const fs::path& literal, const fs::path& glob) {
    std::string text = (fs::path(sys::glob_escape(literal.native())) / glob).lexically_normal();
    if (text.size() > 1 && text.ends_with('/')) text.pop_back();
    return text;
}

bool is_kind(const Target& target, model::Kind kind) {
    switch (kind) {
        case model::Kind::file: return target.is_file();
        case model::Kind::pipe: return target.type == Target::Type::pipe;
        case model::Kind::socket: return target.type == Target::Type::socket;
    }
    return false;
}

std::string_view host_of(std::string_view address) {
    return address.substr(0, address.rfind(':'));
}

// Whether a socket that is bound to `wildcard` can have `host` too. IPv6's takes IPv4 as well.
bool includes_host(std::string_view wildcard, std::string_view host) {
    return wildcard == "[::]" || (wildcard == "0.0.0.0" && !host.starts_with('['));
}

bool has_port_of(std::string_view pattern, std::string_view address) {
    const std::string_view port = pattern.substr(host_of(pattern).size());
    return port == ":*" || address.ends_with(port);
}

}  // namespace

PathPattern::PathPattern(std::string_view glob, const std::string& directory) {
    if (glob.empty()) return;
    fs::path literal = directory;
    fs::path rest;
    for (const fs::path& part : fs::path(glob)) {
        (rest.empty() && !sys::has_wildcard(part.native()) ? literal : rest) /= part;
    }
    globs_.push_back(joined(literal, rest));
    std::error_code error;
    const fs::path resolved = fs::weakly_canonical(literal, error);
    if (!error && joined(resolved, rest) != globs_[0]) globs_.push_back(joined(resolved, rest));
}

bool PathPattern::names(std::string_view path) const {
    return contains(globs_, sys::glob_escape(path));
}

std::optional<std::string_view> PathPattern::root_of(std::string_view path) const {
    if (!path.starts_with('/')) return std::nullopt;
    for (const std::string& glob : globs_) {
        if (const auto root = sys::glob_covers(glob, path)) return root;
    }
    return std::nullopt;
}

AddressPattern::AddressPattern(std::string pattern, const std::string& directory)
    : pattern_(std::move(pattern)),
      socket_path_(pattern_.starts_with("unix:") ? pattern_.substr(5) : "", directory) {}

bool AddressPattern::matches(std::string_view address) const {
    if (address.empty() || address.starts_with("unix:") != pattern_.starts_with("unix:"))
        return false;
    if (address.starts_with("unix:@")) return sys::glob_matches(pattern_, address);
    if (address.starts_with("unix:")) return socket_path_.covers(address.substr(5));

    const std::string_view wanted = host_of(pattern_);
    const std::string_view host = host_of(address);
    const bool is_loopback = host == "127.0.0.1" || host == "[::1]";
    return (wanted == "*" || wanted == host || (wanted == "localhost" && is_loopback)) &&
           has_port_of(pattern_, address);
}

bool AddressPattern::matches_local(std::string_view address) const {
    if (address.empty() || address.starts_with("unix:") || pattern_.starts_with("unix:"))
        return matches(address);
    const std::string_view wanted = host_of(pattern_);
    const std::string_view host = host_of(address);
    return includes_host(host, wanted) || includes_host(wanted, host)
               ? has_port_of(pattern_, address)
               : matches(address);
}

bool lineage_matches(std::string_view pattern, std::string_view lineage) {
    if (pattern.empty() || lineage.empty()) return pattern.empty() && lineage.empty();
    const auto take = [](std::string_view& text) {
        const std::string_view first = text.substr(0, text.find('.'));
        text.remove_prefix(std::min(first.size() + 1, text.size()));
        return first;
    };
    const std::string_view whole = pattern;
    const std::string_view wanted = take(pattern);
    const std::string_view actual = take(lineage);
    if (wanted == "**") return lineage_matches(pattern, lineage) || lineage_matches(whole, lineage);
    return (wanted == "*" || wanted == actual) && lineage_matches(pattern, lineage);
}

Matcher::Matcher(model::Selector selector, const std::string& directory)
    : selector_(std::move(selector)),
      path_(selector_.path, directory),
      only_writable_(!path_.empty() && selector_.syscalls.empty() &&
                     selector_.families == std::vector{Family::write}),
      peer_(selector_.address, directory),
      local_(selector_.local, directory) {
    const auto select = [&](int number) {
        syscalls_.resize(std::max<std::size_t>(syscalls_.size(), number + 1));
        syscalls_[number] = true;
    };
    for (const int number : selector_.syscalls) select(number);
    for (const Family family : selector_.families) {
        for (const sys::Syscall& syscall : sys::syscalls()) {
            if (sys::in_family(syscall, family)) select(syscall.number);
        }
    }
}

bool Matcher::selects_syscall(const sys::Syscall& syscall) const {
    return static_cast<std::size_t>(syscall.number) < syscalls_.size() && syscalls_[syscall.number];
}

bool Matcher::names_call_or_descriptor() const {
    return !selector_.default_calls || selector_.has_fd() || !selector_.path.empty() ||
           selector_.has_address();
}

bool Matcher::selects_process(const Caller& caller) const {
    if (!selector_.process.empty() && !lineage_matches(selector_.process, caller.process)) {
        return false;
    }
    return selector_.program.empty() || sys::glob_matches(selector_.program, caller.program) ||
           sys::glob_matches(selector_.program, caller.started_as);
}

bool Matcher::selects_thread(const Call& call) const {
    const std::string& thread = selector_.thread;
    if (thread.empty()) return true;
    if (thread == "main" || thread == "other") return call.caller.is_main() == (thread == "main");
    // The kernel keeps only 15 bytes of a name.
    return sys::glob_matches(thread, *call.thread_name) ||
           thread.substr(0, 15) == *call.thread_name;
}

// A family takes only some forms of a call: a clone is a `spawn` or a `thread`.
bool Matcher::selects_form(const Call& call) const {
    if (!selector_.syscalls.empty()) return true;
    if (call.syscall->family != Family::spawn) return call.is_typical();
    return contains(selector_.families, call.family());
}

bool Matcher::selects_target(const Target& target) const {
    if (selector_.has_fd()) {
        const bool by_stream =
            target.stream &&
            contains(selector_.streams, static_cast<model::Stream>(*target.stream));
        if (!by_stream && !contains(selector_.descriptors, target.fd)) return false;
    } else if (target.drained) {
        return false;
    }
    if (selector_.kind && !is_kind(target, *selector_.kind)) return false;
    if (!path_.empty() && !path_.covers(former_path(target.path))) return false;
    if (!selector_.local.empty() && !local_.matches_local(*target.local)) return false;
    return selector_.address.empty() || peer_.matches(*target.peer);
}

bool Matcher::may_select_socket(const Target& socket) const {
    if (socket.type != Target::Type::socket || socket.drained) return false;
    return selector_.address.empty() || !*socket.has_fixed_peer || peer_.matches(*socket.peer);
}

// A transfer is a read of one target and a write of the other.
bool Matcher::selects_side(const Call& call, const Target& target) const {
    if (call.syscall->source == sys::no_arg || selector_.families.empty()) return true;
    return contains(selector_.families, target.is_source ? Family::read : Family::write);
}

std::optional<Matcher::Match> Matcher::match(const Call& call, Host& host) const {
    if (call.by_loader || !selects_syscall(*call.syscall) || !selects_process(call.caller) ||
        !selects_form(call)) {
        return std::nullopt;
    }
    Match found{nullptr};
    if (selector_.has_target() || call.syscall->family != Family::wait) {
        const auto target = std::ranges::find_if(*call.targets, [&](const Target& candidate) {
            // The kernel refuses a write on a read-only descriptor before it gets to the file.
            return selects_side(call, candidate) && selects_target(candidate) &&
                   (!only_writable_ || *candidate.writable);
        });
        if (target != call.targets->end()) {
            found.target = &*target;
        } else if (selector_.has_target() || !call.targets->empty()) {
            return std::nullopt;
        }
    }
    if (!selects_thread(call)) return std::nullopt;
    if (!selector_.stack.empty() && !host.stack_matches(call.caller, selector_.stack)) {
        return std::nullopt;
    }
    return found;
}

void Matcher::add_to(Plan& plan) const {
    std::vector<int> numbers;
    for (int number = 0; number < static_cast<int>(syscalls_.size()); ++number) {
        if (syscalls_[number]) numbers.push_back(number);
    }
    if (!selector_.has_target()) return plan.add_calls(numbers);
    for (const int fd : selector_.descriptors) {
        for (const int number : numbers) plan.watches.push_back({number, fd});
    }
    if (!selector_.descriptors.empty() && selector_.streams.empty()) return;
    if (std::ranges::none_of(numbers,
                             [](int it) { return sys::syscall_by_number(it).fd != sys::no_arg; }))
        return plan.add_calls(numbers);
    plan.interests.push_back(interest_in(std::move(numbers)));
    if (plan.interests.back().by_peer)
        std::ranges::copy(trace::connecting_calls(), std::back_inserter(plan.watches));
}

trace::Interest Matcher::interest_in(std::vector<int> syscalls) const {
    using enum trace::Interest::Among;
    if (!selector_.streams.empty()) {
        trace::Interest interest{streams, std::move(syscalls)};
        for (const auto stream : selector_.streams)
            interest.streams.push_back(static_cast<int>(stream));
        return interest;
    }
    if (!path_.empty() && !selector_.has_address()) {
        return {.among = paths,
                .syscalls = std::move(syscalls),
                .wants =
                    [this](const Target& target) { return path_.covers(former_path(target.path)); },
                .only_writable = only_writable_};
    }
    if (!selector_.address.empty()) {
        return {.among = sockets,
                .syscalls = std::move(syscalls),
                .wants = [this](const Target& target) { return may_select_socket(target); },
                .by_peer = true};
    }
    const auto kind = selector_.kind.value_or(model::Kind::socket);
    const auto among = kind == model::Kind::socket ? sockets
                       : kind == model::Kind::pipe ? pipes
                                                   : files;
    return {among, std::move(syscalls),
            [kind](const Target& target) { return is_kind(target, kind) && !target.drained; }};
}

}  // namespace faultrun::faults
