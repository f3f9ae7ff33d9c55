#include "trace/decode/target_cache.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "trace/core/proc.hpp"
#include "trace/decode/decoder.hpp"

namespace faultrun::trace {

namespace {

constexpr std::size_t entry_limit = 64;  // Each costs the tracer a descriptor.
constexpr int refusals_before_clearing = 4096;
constexpr Duration between_checks = std::chrono::microseconds(100);

using LinkBuffer = std::array<char, PATH_MAX>;

std::string_view read_text(const sys::Fd& link, LinkBuffer& buffer) {
    const auto size = ::readlinkat(link.get(), "", buffer.data(), buffer.size());
    return {buffer.data(), size > 0 ? static_cast<std::size_t>(size) : 0};
}

// Another thread may have changed the descriptor since it was described. A socket is left out,
// because its peer is asked of one thread.
bool names(std::string_view text, const Target& target) {
    if (target.is_file()) return text == target.path;
    return target.type == Target::Type::pipe &&
           text == "pipe:[" + std::to_string(target.id.inode) + ']';
}

}  // namespace

TargetCache::Key TargetCache::key_of(const Call& call) {
    const sys::Syscall& syscall = *call.syscall;
    const bool is_plain =
        (syscall.buffer == sys::Buffer::flat || syscall.buffer == sys::Buffer::vector) &&
        syscall.address == sys::no_arg;
    return {call.caller.pid, is_plain ? call.int_arg(0) : -1};
}

std::optional<Target> TargetCache::find(const Call& call) {
    const auto found = entries_.find(key_of(call));
    if (found == entries_.end()) return std::nullopt;
    Entry& entry = found->second;
    if (!entry.trusted || call.started - entry.checked > between_checks) {
        LinkBuffer buffer;
        if (read_text(entry.link, buffer) != entry.text) {
            entries_.erase(found);
            return std::nullopt;
        }
        entry.checked = call.started;
    }
    Target target = entry.target;
    target.size.defer([tid = call.caller.tid, fd = target.fd] {
        return *describe_path(proc::fd_path(tid, fd)).size;
    });
    return target;
}

void TargetCache::trust(const Call& call) {
    if (const auto found = entries_.find(key_of(call)); found != entries_.end())
        found->second.trusted = true;
}

bool TargetCache::trusts(const Call& call) const {
    const auto found = entries_.find(key_of(call));
    return found != entries_.end() && found->second.trusted;
}

void TargetCache::remember(const Call& call) {
    const Target& target = *call.target();
    if (key_of(call).second < 0 || target.type > Target::Type::pipe || has(call)) return;
    if (entries_.size() == entry_limit) {
        if (++refused_ % refusals_before_clearing != 0) return;
        clear();
    }
    sys::Fd link(
        ::open(proc::fd_path(call.caller.tid, target.fd).c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    LinkBuffer buffer;
    const std::string_view text = read_text(link, buffer);
    if (text.empty() || !names(text, target)) return;
    target.writable.capture();  // The entry may outlive the thread that would be asked.
    entries_[key_of(call)] = {std::move(link), std::string(text), target};
}

}  // namespace faultrun::trace
