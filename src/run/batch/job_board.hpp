// What the processes of one batch of runs share.
#pragma once

#include <atomic>
#include <cstddef>

namespace faultrun::run {

/// A run with many states to try starts further jobs while fewer than `jobs` are busy.
struct JobBoard {
    std::size_t jobs = 1;
    std::atomic<std::size_t> busy;
    /// For the runs that are under way.
    std::atomic<std::size_t> states_planned;
    std::atomic<std::size_t> states_done;
};

/// Share `index` of `count`, from 1, of the states of a power cut.
struct StateShare {
    std::size_t index = 1;
    std::size_t count = 1;
};

}  // namespace faultrun::run
