// The two kinds of tensorflow.Event message that a scalar log holds, in protobuf's wire format.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace faultrun::components::detail {

struct Scalar {
    std::string_view tag;
    std::int64_t step = 0;
    float value = 0;
};

/// Seconds since 1970, as events carry them.
double wall_time();

/// The event that opens a file.
std::string version_event(double time);

/// Replaces the contents of `out`.
void encode_scalar(std::string& out, const Scalar& scalar, double time);

/// The inverse of encode_scalar, and nothing for any other event. The tag points into `event`.
std::optional<Scalar> decode_scalar(std::string_view event);

/// The scalars that a reader finds in a file: it stops at the first bad record.
std::vector<Scalar> read_scalars(std::string_view file);

}  // namespace faultrun::components::detail
