#include "stacks/memory.hpp"

#include <sys/uio.h>

namespace faultrun::stacks {
namespace {

// It divides the page size, so a block is readable as a whole or not at all.
constexpr std::size_t block_size = 2048;
constexpr std::size_t max_blocks = 1024;

}  // namespace

bool Memory::read_fresh(Address address, void* into, std::size_t size) const {
    const iovec local{into, size};
    const iovec remote{reinterpret_cast<void*>(address), size};
    return ::process_vm_readv(tid_, &local, 1, &remote, 1, 0) == static_cast<ssize_t>(size);
}

bool Memory::read(Address address, void* into, std::size_t size) {
    if (size >= block_size) return read_fresh(address, into, size);
    for (std::size_t done = 0; done < size;) {
        const auto skip = (address + done) % block_size;
        const auto start = address + done - skip;
        auto block = blocks_.find(start);
        if (block == blocks_.end()) {
            std::string content(block_size, '\0');
            if (!read_fresh(start, content.data(), block_size)) return false;
            if (blocks_.size() == max_blocks) blocks_.clear();
            block = blocks_.emplace(start, std::move(content)).first;
        }
        done += block->second.copy(static_cast<char*>(into) + done, size - done, skip);
    }
    return true;
}

std::optional<std::string> Memory::bytes(Address address, std::size_t size) {
    std::string result(size, '\0');
    if (!read(address, result.data(), size)) return std::nullopt;
    return result;
}

}  // namespace faultrun::stacks
