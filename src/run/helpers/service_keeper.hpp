// The process that starts a service, reads its output, signals it and ends it.
#pragma once

#include <filesystem>

#include "model/observation.hpp"
#include "run/helpers/channel.hpp"
#include "run/steps/command.hpp"

namespace faultrun::run {

/// Takes over the calling process, until `stop` arrives or the service ends by itself. The result
/// has the service's record and, in the second case, an error.
Observation keep_service(const Service& service, const Command& command,
                         const std::filesystem::path& directory, const Channel& inbox,
                         const Channel& outbox, const Channel* to_tracer);

}  // namespace faultrun::run
