#include "model/fault_traits.hpp"

#include <algorithm>
#include <cerrno>
#include <csignal>

namespace faultrun::inline model {

namespace {

// clang-format off
constexpr auto fault_type_table = std::to_array<FaultType>({
    {"",            Errno{},                   {}},
    {"short",       Short{},                   {"bytes"}},
    {"delay",       Delay{},                   {"for"}},
    {"cancel",      Cancel{.signal = SIGTERM}, {"signal", "target", "blocked"}},
    {"mount-lost",  MountLost{},               {},        true},
    {"disk-full",   DiskFull{},                {"bytes"}, true},
    {"reader-gone", ReaderGone{},              {},        true},
    {"peer-reset",  PeerReset{},               {},        true},
    {"peer-closed", PeerClosed{},              {},        true},
});
// clang-format on
static_assert(fault_type_table.size() == std::variant_size_v<Effect>);

// The errno whose calls a fault shares, or 0.
int likest_errno(const Effect& effect) {
    if (const auto* failure = std::get_if<Errno>(&effect)) return failure->error;
    if (std::holds_alternative<Cancel>(effect)) return EINTR;
    if (std::holds_alternative<DiskFull>(effect)) return ENOSPC;
    if (std::holds_alternative<ReaderGone>(effect)) return EPIPE;
    return 0;
}

}  // namespace

std::span<const FaultType> fault_types() {
    return fault_type_table;
}

const FaultType& fault_type(const Effect& effect) {
    return *std::find_if(fault_type_table.begin(), fault_type_table.end(),
                         [&](const auto& type) { return type.defaults.index() == effect.index(); });
}

std::vector<sys::Family> default_families(const Effect& effect) {
    using F = sys::Family;
    if (std::holds_alternative<MountLost>(effect)) return {F::open, F::read, F::write, F::sync};
    switch (likest_errno(effect)) {
        case EPIPE:
        case ENOSPC:
        case EDQUOT:
        case EFBIG: return {F::write};
        case ENOENT:
        case EACCES:
        case EMFILE:
        case ENFILE:
        case EROFS: return {F::open};
        case ECONNREFUSED:
        case EHOSTUNREACH:
        case ENETUNREACH: return {F::connect};
        case EINTR:
        case ECANCELED: return {F::read, F::write, F::wait, F::accept, F::connect};
        default: return {F::read, F::write};
    }
}

}  // namespace faultrun::inline model
