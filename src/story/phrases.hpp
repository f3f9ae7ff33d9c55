// The words for single facts, which the story and the reports share.
#pragma once

#include <string>

#include "model/launch.hpp"

namespace faultrun::story {

/// "ENOSPC", "5 of 10 bytes", "end of file", "SIGTERM", "delay 2.0s"
std::string phrase(const CallResult& result);
/// "the kernel", "process 1.2". Empty if it is not known.
std::string phrase(const Sender& sender);
/// "thread 1:2 to end", "a semaphore, with a timeout". Empty if it is not known.
std::string phrase(const Wait& wait);
/// "write on out.txt: ENOSPC", "got SIGTERM from a fault". It leaves out the thread.
std::string phrase(const TimelineEvent& event);
/// "write on out.txt failed with EIO 12 times in a row"
std::string phrase(const RepeatedFailure& failure);
/// A length of time in a run, which may be hours if `skips_time`.
inline std::string time_text(Duration time, bool skips_time) {
    return skips_time ? long_duration_text(time) : duration_text(time);
}
/// The frame that matters, and the one that called it. Empty if there is none.
std::string place_in_code(const Stack& stack);
/// How that frame went into a library, and where in it the thread is. Empty if it did not.
std::string library_call(const Stack& stack);

}  // namespace faultrun::story
