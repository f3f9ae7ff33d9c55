#include "run/observers/observer.hpp"

#include <algorithm>
#include <array>
#include <cerrno>

#include "faults/engine/stable_path.hpp"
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

std::string target_text(const trace::Target& target, const std::string& directory) {
    if (target.stream && target.type != trace::Target::Type::regular)
        return std::string(stream_names.at(*target.stream));
    if (target.type == trace::Target::Type::socket && target.peer.is_made() &&
        !target.peer->empty()) {
        const std::string_view peer = *target.peer;
        if (!peer.starts_with("unix:")) return *target.peer;
        return "unix:" + std::string(faults::relative_to(directory, peer.substr(5)));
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
