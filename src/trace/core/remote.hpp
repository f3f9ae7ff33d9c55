// Runs system calls inside a stopped tracee, which notices nothing.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "trace/arch/registers.hpp"
#include "trace/core/memory.hpp"

namespace faultrun::trace {

enum class Stop : std::uint8_t;
struct Task;
class Waiter;

/// Returns the result of a call. For a negative errno it throws std::system_error, naming `what`.
long checked(long result, const std::string& what);

class Remote {
public:
    /// Runs `job`, then leaves the thread in the stop that it was in. If the thread dies meanwhile,
    /// the job is abandoned. The thread must be able to run calls (Task::can_run_calls).
    static void run(Task& task, Waiter& waiter, const std::function<void(Remote&)>& job);

    pid_t tid() const;
    bool has_memory_to_itself() const;

    /// Returns the result, or a negative errno. The call must not block.
    template <class... Values>
    long call(int number, Values... values) {
        return make_call(number, {static_cast<std::uint64_t>(values)...});
    }

    /// Copies bytes into memory of the job's own, and returns their address.
    std::uint64_t put_bytes(std::string_view bytes);
    template <class T>
    std::uint64_t put(const T& value) {
        return put_bytes(bytes_of(value));
    }
    std::uint64_t put_string(std::string_view text) { return put_bytes(std::string(text) + '\0'); }
    template <class T>
    T get(std::uint64_t address) const {
        return peek<T>(tid(), address).value_or(T{});
    }

private:
    Remote(Task& task, Waiter& waiter, const Registers& saved);
    long make_call(int number, const Args& args);
    bool lift_descriptor_limit();
    void begin();
    void recover_restart();
    void advance_to(Stop stop);
    void restore();

    Task& task_;
    Waiter& waiter_;
    Registers saved_;
    const Stop origin_;
    std::uint64_t instruction_ = 0;
    std::uint64_t mask_ = 0;
    std::uint64_t descriptor_limit_ = 0;  ///< Where the limit is kept while it is lifted.
    bool used_ = false;
    bool met_group_stop_ = false;
    /// Mappings made for put(), as address and size; the last has `room_` bytes left.
    std::vector<std::pair<std::uint64_t, std::uint64_t>> scratch_;
    std::uint64_t room_ = 0;
};

}  // namespace faultrun::trace
