// What the story says of the goroutines, asyncio tasks and requests that were left waiting.
#pragma once

#include <string>
#include <vector>

#include "model/launch.hpp"

namespace faultrun::story {

/// "a goroutine waits", "3 tasks wait". `language` is that of their frames.
std::string who_waits(Language language, std::size_t count);

/// A line for each place in the user's code, and one for all that wait elsewhere.
std::vector<std::string> task_lines(const Launch& launch);

/// If the thread only waits on behalf of tasks in the user's code, the first of those. Else null.
const WaitingTasks* tasks_behind(const Launch& launch, const BlockedThread& thread);

/// Whether it is such a thread, with nothing of the user's on its stack, which then tells nothing.
inline bool only_serves_tasks(const Launch& launch, const BlockedThread& thread) {
    return own_frame(thread.stack) == nullptr && tasks_behind(launch, thread) != nullptr;
}

/// The user's lines at which a process's goroutines wait for a connection or for data.
std::vector<Frame> goroutines_on_network(const Launch& launch, const std::string& process);

}  // namespace faultrun::story
