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

/// Returns the seconds since 1970, which is how events store time.
double wall_time();

/// Returns the event that must come first in a file.
std::string version_event(double time);

/// Replaces the contents of `out`.
void encode_scalar(std::string& out, const Scalar& scalar, double time);

/// Reverses encode_scalar, and returns nullopt for any other event. The tag points into `event`.
std::optional<Scalar> decode_scalar(std::string_view event);

/// Returns the scalars in a file, up to the first damaged record, where any reader stops.
std::vector<Scalar> read_scalars(std::string_view file);

}  // namespace faultrun::components::detail
