#include "story/tasks.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sys/lookup.hpp"

namespace faultrun::story {

namespace {

constexpr std::size_t task_places_shown = 12;

// Tasks that differ only in how they came to the user's line, or beneath the call that it made.
struct TaskPlace {
    std::string process;
    std::string text;
    Language language = Language::native;
    std::size_t count = 0;
};

// "app.py:12 fetch, in streams.py:545 readline"
std::string place_of_task(const Stack& stack, const Frame& own) {
    if (&own == stack.frames.data()) return describe(own);
    const Frame& called = *(&own - 1);
    // Go's names hold their package, and say more than its files do.
    const bool by_name = called.is_native() && !called.function.empty();
    return fmt::format("{}, in {}", describe(own),
                       describe(by_name ? Frame{.function = called.function} : called));
}

}  // namespace

std::string who_waits(Language language, std::size_t count) {
    const char* noun = language == Language::native       ? "goroutine"
                       : language == Language::javascript ? "request"
                                                          : "task";
    return count == 1 ? fmt::format("a {} waits", noun) : fmt::format("{} {}s wait", count, noun);
}

std::vector<std::string> task_lines(const Launch& launch) {
    std::vector<TaskPlace> places;
    for (const WaitingTasks& tasks : launch.tasks) {
        const Frame* own = own_frame(tasks.stack);
        const std::string text = own != nullptr ? "at " + place_of_task(tasks.stack, *own)
                                                : "with none of the program's code on the stack";
        auto place = std::ranges::find_if(places, [&](const TaskPlace& it) {
            return it.process == tasks.process && it.text == text;
        });
        if (place == places.end())
            place = places.insert(place, {tasks.process, text, tasks.stack.frames.at(0).language});
        place->count += tasks.count;
    }
    const bool has_one_process = std::ranges::all_of(launch.blocked, [&](const BlockedThread& it) {
        return it.thread.process == launch.blocked.front().thread.process;
    });
    std::vector<std::string> lines;
    for (const TaskPlace& place : places) {
        if (lines.size() == task_places_shown) {
            lines.emplace_back("and more, in report.json");
            break;
        }
        lines.push_back(fmt::format("{}{} {}",
                                    has_one_process ? "" : "in process " + place.process + ", ",
                                    who_waits(place.language, place.count), place.text));
    }
    return lines;
}

const WaitingTasks* tasks_behind(const Launch& launch, const BlockedThread& thread) {
    // The user's line that started an event loop is on the stack for as long as the loop runs.
    if (own_frame(thread.stack) != nullptr && !thread.syscall.starts_with("epoll")) return nullptr;
    const auto found = std::ranges::find_if(launch.tasks, [&](const WaitingTasks& it) {
        return it.process == thread.thread.process && own_frame(it.stack) != nullptr;
    });
    return found == launch.tasks.end() ? nullptr : &*found;
}

std::vector<Frame> goroutines_on_network(const Launch& launch, const std::string& process) {
    constexpr std::size_t most = 3;
    const auto is_in_net = [](const Frame& it) {
        return it.function.starts_with("net.") || it.function.starts_with("net/");
    };
    const auto accepts = [](const Frame& it) { return it.function.ends_with(".Accept"); };
    std::vector<Frame> places;
    for (const WaitingTasks& tasks : launch.tasks) {
        const Frame* own = own_frame(tasks.stack);
        if (tasks.process != process || own == nullptr || !own->is_native()) continue;
        const std::span<const Frame> beneath(tasks.stack.frames.data(), own);
        if (std::ranges::any_of(beneath, is_in_net) && std::ranges::none_of(beneath, accepts) &&
            !sys::contains(places, *own) && places.size() < most)
            places.push_back(*own);
    }
    return places;
}

}  // namespace faultrun::story
