#ifdef __x86_64__

#include "trace/arch/clock_code.hpp"

// The functions keep a frame pointer, since they have no other unwind information.
asm(R"(
    .pushsection .rodata
    .balign 16
faultrun_clock_code:
.Lclock_page:
    .quad 0
.Lclock_kernels:
    .quad 0

faultrun_clock_gettime:
.Lclock_gettime:
    endbr64
    push %rbp
    mov %rsp, %rbp
    mov %edi, %edi
    push %rdi
    push %rsi
    mov .Lclock_page(%rip), %rcx
    mov .Lclock_kernels(%rip), %rax
    cmpq $0, 8(%rcx)
    jne 1f
    test %rax, %rax
    jz 1f
    cmp $7, %edi            # For the alarm clocks, the kernel's function makes a call.
    ja 1f
    call *%rax
    jmp 2f
1:  bts $32, %rdi
    mov $228, %eax          # clock_gettime
    syscall
2:  pop %rsi
    pop %rdi
    test %eax, %eax
    jnz 3f
    cmp $31, %edi
    ja 3f
    mov $0xbf3, %ecx
    bt %edi, %ecx
    jnc 3f
    mov .Lclock_page(%rip), %rax
    mov (%rax), %rax
    add 8(%rsi), %rax
    xor %edx, %edx
    mov $1000000000, %ecx
    div %rcx
    add %rax, (%rsi)
    mov %rdx, 8(%rsi)
    xor %eax, %eax
3:  pop %rbp
    ret

faultrun_gettimeofday:
    endbr64
    push %rbp
    mov %rsp, %rbp
    sub $32, %rsp
    test %rsi, %rsi
    jz 1f
    movq $0, (%rsi)         # The time zone is obsolete.
1:  test %rdi, %rdi
    jz 2f
    mov %rdi, 16(%rsp)
    xor %edi, %edi
    mov %rsp, %rsi
    call .Lclock_gettime
    mov 16(%rsp), %rdi
    mov (%rsp), %rax
    mov %rax, (%rdi)
    mov 8(%rsp), %rax
    xor %edx, %edx
    mov $1000, %ecx
    div %rcx
    mov %rax, 8(%rdi)
2:  xor %eax, %eax
    leave
    ret

faultrun_time:
    endbr64
    push %rbp
    mov %rsp, %rbp
    sub $32, %rsp
    mov %rdi, 16(%rsp)
    xor %edi, %edi
    mov %rsp, %rsi
    call .Lclock_gettime
    mov (%rsp), %rax
    mov 16(%rsp), %rdi
    test %rdi, %rdi
    jz 1f
    mov %rax, (%rdi)
1:  leave
    ret
faultrun_clock_code_end:
    .popsection
)");

extern "C" {
[[gnu::visibility("hidden")]] extern const char faultrun_clock_code[], faultrun_clock_gettime[],
    faultrun_gettimeofday[], faultrun_time[], faultrun_clock_code_end[];
}

namespace faultrun::trace {

ClockCode clock_code() {
    const auto offset = [](const char* label) {
        return reinterpret_cast<std::uintptr_t>(label) -
               reinterpret_cast<std::uintptr_t>(faultrun_clock_code);
    };
    return {{faultrun_clock_code, offset(faultrun_clock_code_end)},
            {{"__vdso_clock_gettime", offset(faultrun_clock_gettime)},
             {"__vdso_gettimeofday", offset(faultrun_gettimeofday)},
             {"__vdso_time", offset(faultrun_time)}},
            "LINUX_2.6",
            0x3ae75f6};
}

}  // namespace faultrun::trace

#endif
