// The vDSO is the library through which the kernel lets a program read its clocks without a system
// call. This one takes its place, and adds the time that was skipped.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "trace/arch/clock_code.hpp"
#include "trace/core/remote.hpp"

namespace faultrun::trace {

class Vdso {
public:
    Vdso();
    Vdso(const Vdso&) = delete;
    Vdso& operator=(const Vdso&) = delete;
    ~Vdso();

    /// Every process sees it from the same moment.
    void set_lead(Duration lead);
    /// Makes the functions do without the kernel's vDSO.
    void bypass_kernels();
    /// Whether the address lies in the vDSO that the kernel gave the thread's process.
    bool is_in_kernels(pid_t tid, std::uint64_t address) const;

    /// For a 64-bit program that has yet to run its first instruction. If calls may not be made in
    /// it, or they fail, it gets no vDSO at all, and reads its clocks by system calls.
    void install(Remote& remote, bool may_make_calls) const;

private:
    void read_kernels();
    std::uint64_t map_into(Remote& remote, std::uint64_t kernels) const;

    std::string image_;
    std::size_t code_offset_ = 0;
    /// System V memory can be attached with no descriptor or path, so by any user in any root.
    int segment_ = -1;
    ClockPage* page_ = nullptr;

    // The kernel gives all 64-bit programs the same vDSO, so these offsets come from the tracer's.
    std::uint64_t kernels_size_ = 0;
    std::uint64_t kernels_clock_gettime_ = 0;
    std::vector<std::uint64_t> kernels_symbols_;  ///< Of the functions that this one replaces.
};

}  // namespace faultrun::trace
