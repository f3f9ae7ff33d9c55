#include "sys/hash.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <memory>

#include "sys/fd.hpp"

namespace faultrun::sys {

namespace {

std::string hex(XXH128_hash_t hash) {
    return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace

std::string hash_text(std::string_view text) {
    return hex(::XXH3_128bits(text.data(), text.size()));
}

std::optional<std::string> hash_file(const std::string& path) {
    const std::unique_ptr<XXH3_state_t, decltype(&::XXH3_freeState)> state(::XXH3_createState(),
                                                                           &::XXH3_freeState);
    ::XXH3_128bits_reset(state.get());
    const bool read = read_pieces(path, [&](std::string_view piece) {
        ::XXH3_128bits_update(state.get(), piece.data(), piece.size());
    });
    return read ? std::optional(hex(::XXH3_128bits_digest(state.get()))) : std::nullopt;
}

}  // namespace faultrun::sys
