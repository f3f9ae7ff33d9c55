// Decides which calls a selector selects.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "faults/engine/host.hpp"
#include "model/scenario.hpp"

namespace faultrun::faults {

/// A scenario's `path`, made absolute.
class PathPattern {
public:
    PathPattern() = default;
    PathPattern(std::string_view glob, const std::string& directory);

    bool empty() const { return globs_.empty(); }
    /// Whether it names `path` itself, with no wildcard.
    bool names(std::string_view path) const;
    /// The file or folder that the glob names, if `path` is that or lies beneath it.
    std::optional<std::string_view> root_of(std::string_view path) const;
    bool covers(std::string_view path) const { return root_of(path).has_value(); }

private:
    std::vector<std::string> globs_;  ///< As written, and with links resolved.
};

/// A scenario's `address` or `local`.
class AddressPattern {
public:
    AddressPattern(std::string pattern, const std::string& directory);

    bool matches(std::string_view address) const;
    /// For a socket's own address. A listener on all of the machine's addresses has each of them,
    /// and its address also stands for those of the connections that it accepts.
    bool matches_local(std::string_view address) const;

private:
    std::string pattern_;
    PathPattern socket_path_;
};

/// Whether "1.2.1" fits "1.*.*" or "1.**".
bool lineage_matches(std::string_view pattern, std::string_view lineage);

class Matcher {
public:
    /// `directory` is the run's, with links resolved.
    Matcher(model::Selector selector, const std::string& directory);

    struct Match {
        const Target* target;  ///< Null for a call that acts on nothing.
    };
    std::optional<Match> match(const Call& call, Host& host) const;

    bool selects_syscall(const sys::Syscall& syscall) const;
    bool selects_process(const Caller& caller) const;
    bool selects_target(const Target& target) const;
    /// Whether a call on the socket can be selected, before the socket next connects.
    bool may_select_socket(const Target& socket) const;
    bool selects_side(const Call& call, const Target& target) const;

    /// Whether the scenario names the calls or the descriptor. `kind` names a
    /// class of descriptors, and so does not count.
    bool names_call_or_descriptor() const;

    const model::Selector& selector() const { return selector_; }
    const PathPattern& path() const { return path_; }
    /// The plan may refer to this matcher.
    void add_to(Plan& plan) const;

private:
    trace::Interest interest_in(std::vector<int> syscalls) const;
    bool selects_thread(const Call& call) const;
    bool selects_form(const Call& call) const;

    model::Selector selector_;
    std::vector<bool> syscalls_;
    PathPattern path_;
    bool only_writable_;
    AddressPattern peer_;
    AddressPattern local_;
};

}  // namespace faultrun::faults
