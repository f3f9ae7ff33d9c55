#include "run/observers/observer.hpp"

#include <algorithm>
#include <array>
#include <cerrno>

#include "faults/engine/stable_path.hpp"
#include "model/ports.hpp"
#include "sys/lookup.hpp"

namespace faultrun::run {

void LaunchContext::note(const std::string& text) {
    constexpr std::size_t limit = 20;
    if (seen.notes.size() < limit && !sys::contains(seen.notes, text)) seen.notes.push_back(text);
}

std::optional<Kind> kind_of(const trace::Target& target) {
    if (target.type == trace::Target::Type::pipe) return Kind::pipe;
    if (target.type == trace::Target::Type::socket) return Kind::socket;
    return target.is_file() ? std::optional(Kind::file) : std::nullopt;
}

const std::string* LaunchContext::listener_of(const trace::Target& target) const {
    if (target.type != trace::Target::Type::socket || listeners.empty()) return nullptr;
    const std::string& own = *target.local;
    const auto port_of = [](std::string_view it) { return it.substr(it.rfind(':') + 1); };
    const auto found = std::ranges::find_if(listeners, [&](const std::string& listener) {
        return !own.empty() && port_of(listener) == port_of(own);
    });
    return found != listeners.end() ? &*found : nullptr;
}

std::string target_text(const trace::Target& target, const LaunchContext& context) {
    const std::string& directory = context.directory;
    if (target.stream && target.type != trace::Target::Type::regular)
        return std::string(stream_names.at(*target.stream));
    if (target.type == trace::Target::Type::socket && target.peer.is_made()) {
        const std::string* listener = context.listener_of(target);
        const std::string& address = listener != nullptr ? *listener : *target.peer;
        if (address.starts_with("unix:"))
            return "unix:" + std::string(faults::relative_to(directory, address.substr(5)));
        if (!address.empty()) return with_port_name(address, context.setting.ports);
    }
    return std::string(target.path.empty() ? name_of(kind_of(target))
                                           : faults::relative_to(directory, target.path));
}

bool is_real_failure(const trace::Call& call, long result) {
    constexpr std::array everyday{EAGAIN, EINTR,   ETIMEDOUT, EINPROGRESS, EALREADY,
                                  ENOENT, ENOTDIR, EEXIST,    ECHILD,      ENOTTY,
                                  ESPIPE, EINVAL,  ENOSYS,    ENODATA};
    return result < 0 && call.syscall->family != sys::Family::none &&
           std::ranges::find(everyday, -result) == everyday.end();
}

}  // namespace faultrun::run
