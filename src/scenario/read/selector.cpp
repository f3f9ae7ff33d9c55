// The values of the keys that choose calls. Each parser throws a Problem.

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>
#include <filesystem>

#include "model/ports.hpp"
#include "scenario/read/problems.hpp"
#include "scenario/read/values.hpp"
#include "sys/text.hpp"

namespace faultrun::scenario {

namespace {

std::optional<unsigned> to_number(std::string_view text) {
    unsigned number = 0;
    const auto result = std::from_chars(text.data(), text.data() + text.size(), number);
    if (result.ec != std::errc() || result.ptr != text.data() + text.size()) return std::nullopt;
    return number;
}

std::optional<std::string> canonical_host(const std::string& host) {
    if (host == "*" || host == "localhost") return host;
    const bool v6 = host.starts_with('[') && host.ends_with(']');
    const int family = v6 ? AF_INET6 : AF_INET;
    const std::string bare = v6 ? host.substr(1, host.size() - 2) : host;
    in6_addr address{};
    std::array<char, INET6_ADDRSTRLEN> text{};
    if (::inet_pton(family, bare.c_str(), &address) != 1) return std::nullopt;
    ::inet_ntop(family, &address, text.data(), text.size());
    return v6 ? fmt::format("[{}]", text.data()) : text.data();
}

// `text` is a part of `value`.
std::optional<std::string> canonical_port(std::string_view text, const Value& value) {
    if (std::ranges::count(value.ports, text, port_reference) > 0) return std::string(text);
    const auto port = to_number(text);
    if (!port || *port == 0 || *port > 65535) return std::nullopt;
    return std::to_string(*port);
}

}  // namespace

sys::Family parse_family(const Value& value) {
    const std::string word = value.word();
    if (const auto family = sys::find_family(word)) return *family;
    if (const sys::Syscall* syscall = sys::find_syscall(word)) {
        std::string hint = "give it as 'syscall'";
        if (syscall->family != sys::Family::none) {
            hint += fmt::format(", or use its family, '{}'", sys::family_name(syscall->family));
        }
        value.reject("is a system call, not a family of calls", hint);
    }
    const auto names = sys::family_names();
    value.unknown("family of calls", suggest(word, names, "write " + alternatives(names)));
}

int parse_syscall(const Value& value) {
    const std::string word = value.word();
    if (const sys::Syscall* syscall = sys::find_syscall(word)) return syscall->number;
    if (sys::find_family(word)) {
        value.reject("is a family of calls, not a system call", "give it as 'call'");
    }
    value.unknown("system call", suggest(word, sys::syscall_names(),
                                         "use the kernel's name for it, or a family with 'call'"));
}

// Calls are matched by their resolved paths, which have no `.`, `..` or doubled slashes.
std::string parse_path(const Value& value) {
    if (value.text.starts_with("~/")) value.reject("starts with '~'", "write ${HOME} instead");
    std::string path = std::filesystem::path(parse_text(value)).lexically_normal();
    if (path.size() > 1 && path.ends_with('/')) path.pop_back();
    return path;
}

void add_descriptor(Selector& selector, const Value& value) {
    const std::string word = value.word();
    if (word.find_first_of("0123456789") == 0) {
        const std::uint64_t number = parse_integer(value);
        if (number > INT_MAX) value.reject("is too large for a descriptor", "");
        selector.descriptors.push_back(static_cast<int>(number));
        return;
    }
    const std::vector<std::string> names(stream_names.begin(), stream_names.end());
    if (closest(word, names).empty()) {
        value.unknown("descriptor", "write stdin, stdout, stderr or a number; a file is a 'path'");
    }
    selector.streams.push_back(static_cast<Stream>(parse_choice(value, "stream", stream_names)));
}

std::string parse_address(const Value& value) {
    const std::string word = value.word();
    if (word.starts_with("unix:") && word != "unix:") {
        return "unix:" + std::string(sys::trim(value.text).substr(5));
    }
    const std::size_t colon = word.rfind(':');
    if (colon == std::string::npos || word == "unix:" || word.ends_with(']')) {
        value.reject("is not an address",
                     "write it like 127.0.0.1:6379, '*:6379' or unix:app.sock");
    }
    const auto host = canonical_host(word.substr(0, colon));
    if (!host) {
        value.reject("has a host that is not an IP address",
                     "calls carry no names: write 10.0.0.5, [::1], localhost or * before the port");
    }
    if (word.substr(colon + 1) == "*") return *host + ":*";
    const auto port = canonical_port(sys::trim(value.text).substr(colon + 1), value);
    if (!port) value.reject("has no valid port", "write a number from 1 to 65535, or *");
    return fmt::format("{}:{}", *host, *port);
}

std::string parse_port(const Value& value) {
    if (const auto port = canonical_port(sys::trim(value.text), value)) return *port;
    const bool is_bare_name = std::ranges::count(value.ports, value.text) > 0;
    value.reject("is not a port",
                 is_bare_name ? "write " + quote(port_reference(value.text))
                              : "write a number from 1 to 65535, or '${NAME}' for one of 'ports'");
}

std::string parse_lineage(const Value& value) {
    const std::string word = value.word();
    std::string lineage;
    bool sound = !word.empty() && !word.starts_with('.') && !word.ends_with('.') &&
                 word.find("..") == std::string::npos;
    for (const std::string_view step : sys::split(word, '.')) {
        const bool first = lineage.empty();
        const unsigned number = to_number(step).value_or(0);
        sound = sound && (step == "*" || step == "**" || number == 1 || (number > 1 && !first));
        lineage += first ? "" : ".";
        lineage += number > 0 ? std::to_string(number) : std::string(step);
    }
    if (sound) return lineage;
    value.reject("is not a lineage",
                 "1 is the program, 1.2 its second child, 1.** any descendant; "
                 "to choose by name, use 'program'");
}

std::string parse_program(const Value& value) {
    if (value.text.find('/') == std::string::npos) return parse_text(value);
    value.reject("can never match: 'program' is a base name", "leave out the folders");
}

std::string parse_thread(const Value& value) {
    const std::string word = value.word();
    return word == "main" || word == "other" ? word : parse_text(value);
}

}  // namespace faultrun::scenario
