#include "trace/core/memory.hpp"

#include <sys/ptrace.h>
#include <sys/uio.h>

#include <algorithm>
#include <cerrno>
#include <climits>

#include "trace/core/tracee.hpp"

namespace faultrun::trace {

std::string peek_bytes(pid_t tid, std::uint64_t address, std::size_t size) {
    std::string bytes(size, '\0');
    const iovec local{bytes.data(), size};
    const iovec remote{reinterpret_cast<void*>(address), size};
    bytes.resize(std::max<ssize_t>(::process_vm_readv(tid, &local, 1, &remote, 1, 0), 0));
    return bytes;
}

std::optional<std::string> peek_string(pid_t tid, std::uint64_t address) {
    constexpr std::size_t step = 512;  // Divides the page size, so no read straddles two pages.
    std::string text;
    while (text.size() < PATH_MAX) {
        const std::uint64_t next = address + text.size();
        const std::string piece = peek_bytes(tid, next, step - next % step);
        if (piece.empty()) break;
        const auto end = piece.find('\0');
        text.append(piece, 0, end);
        if (end != std::string::npos) return text;
    }
    return std::nullopt;
}

bool poke_bytes(pid_t tid, std::uint64_t address, std::string_view bytes) {
    if (!is_tracee(tid)) return false;
    const iovec local{const_cast<char*>(bytes.data()), bytes.size()};
    const iovec remote{reinterpret_cast<void*>(address), bytes.size()};
    if (::process_vm_writev(tid, &local, 1, &remote, 1, 0) == static_cast<ssize_t>(bytes.size())) {
        return true;
    }
    while (!bytes.empty()) {
        const std::uint64_t skipped = address % sizeof(long);
        const std::size_t count = std::min(sizeof(long) - skipped, bytes.size());
        errno = 0;
        long word = ::ptrace(PTRACE_PEEKDATA, tid, address - skipped, nullptr);
        if (errno != 0) return false;
        std::memcpy(reinterpret_cast<char*>(&word) + skipped, bytes.data(), count);
        if (::ptrace(PTRACE_POKEDATA, tid, address - skipped, word) < 0) return false;
        address += count;
        bytes.remove_prefix(count);
    }
    return true;
}

void Patches::apply(pid_t tid, std::uint64_t address, std::string_view bytes) {
    std::string original = peek_bytes(tid, address, bytes.size());
    if (original == bytes) return;
    originals_.emplace_back(address, std::move(original));
    poke_bytes(tid, address, bytes);
}

void Patches::undo(pid_t tid) {
    for (; !originals_.empty(); originals_.pop_back()) {
        poke_bytes(tid, originals_.back().first, originals_.back().second);
    }
}

}  // namespace faultrun::trace
