#ifdef __aarch64__

#include "trace/arch/clock_code.hpp"

// This code always makes the system call. Go's signal handler must know when a thread is in the
// vDSO, and would not recognise the kernel's if it were called from here.
asm(R"(
    .pushsection .rodata
    .balign 16
faultrun_clock_code:
.Lclock_page:
    .quad 0
    .quad 0

faultrun_clock_gettime:
.Lclock_gettime:
    mov w2, w0
    orr x0, x2, #0x100000000
    mov x8, #113            // clock_gettime
    svc #0
    cbnz w0, 1f
    cmp w2, #31
    b.hi 1f
    mov w3, #0xbf3
    lsr w3, w3, w2
    tbz w3, #0, 1f
    ldr x3, .Lclock_page
    ldr x3, [x3]
    ldp x4, x5, [x1]
    add x5, x5, x3
    mov x6, #0xca00
    movk x6, #0x3b9a, lsl #16   // 1,000,000,000
    udiv x3, x5, x6
    msub x5, x3, x6, x5
    add x4, x4, x3
    stp x4, x5, [x1]
1:  ret

faultrun_gettimeofday:
    cbz x1, 1f
    str xzr, [x1]           // The time zone is obsolete.
1:  cbz x0, 2f
    stp x29, x30, [sp, #-16]!
    mov x29, sp
    mov x1, x0
    mov w0, #0
    bl .Lclock_gettime      // It leaves x1 as it was.
    ldr x2, [x1, #8]
    mov x3, #1000
    udiv x2, x2, x3
    str x2, [x1, #8]
    ldp x29, x30, [sp], #16
2:  mov x0, #0
    ret
faultrun_clock_code_end:
    .popsection
)");

extern "C" {
[[gnu::visibility("hidden")]] extern const char faultrun_clock_code[], faultrun_clock_gettime[],
    faultrun_gettimeofday[], faultrun_clock_code_end[];
}

namespace faultrun::trace {

ClockCode clock_code() {
    const auto offset = [](const char* label) {
        return reinterpret_cast<std::uintptr_t>(label) -
               reinterpret_cast<std::uintptr_t>(faultrun_clock_code);
    };
    return {{faultrun_clock_code, offset(faultrun_clock_code_end)},
            {{"__kernel_clock_gettime", offset(faultrun_clock_gettime)},
             {"__kernel_gettimeofday", offset(faultrun_gettimeofday)}},
            "LINUX_2.6.39",
            0x75fcb89};
}

}  // namespace faultrun::trace

#endif
