#include "trace/filter/seccomp_filter.hpp"

#include <linux/futex.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <set>

#include "sys/fd.hpp"
#include "trace/core/timeouts.hpp"

namespace faultrun::trace {

namespace {

constexpr std::uint32_t stop = SCMP_ACT_TRACE(filter_mark);
constexpr std::uint64_t int_bits = 0xffffffff;

void check(int result) {
    checked(result, "cannot build a seccomp filter");
}

scmp_arg_cmp bits(sys::Arg arg, std::uint64_t mask, std::uint64_t value) {
    return {static_cast<unsigned>(arg), SCMP_CMP_MASKED_EQ, mask, value};
}

scmp_arg_cmp comparison(const Condition& condition) {
    const auto [arg, test, value] = condition;
    if (test == Condition::Test::exceeds)
        return {static_cast<unsigned>(arg), SCMP_CMP_GT, value, 0};
    if (test == Condition::Test::equals) return {static_cast<unsigned>(arg), SCMP_CMP_EQ, value, 0};
    return bits(arg, test == Condition::Test::has_bits ? value : int_bits, value);
}

// Each list of comparisons is one way for the call to stop, and all of its tests must hold.
std::vector<std::vector<scmp_arg_cmp>> rules_for(const Watch& watch) {
    const sys::Syscall& syscall = sys::syscall_by_number(watch.syscall);
    const auto is_descriptor = [&](sys::Arg arg) { return bits(arg, int_bits, *watch.descriptor); };
    std::vector<std::vector<scmp_arg_cmp>> rules;
    if (watch.descriptor && watch.only_if) {
        rules.push_back({is_descriptor(syscall.fd), comparison(*watch.only_if)});
    } else if (watch.descriptor && syscall.fd != sys::no_arg) {
        rules.push_back({is_descriptor(syscall.fd)});
        if (syscall.source != sys::no_arg) rules.push_back({is_descriptor(syscall.source)});
    } else if (syscall.name == "futex") {
        for (const int wait : futex_waits) {
            rules.push_back({bits(1, FUTEX_CMD_MASK & int_bits, wait)});
            if (watch.only_if) rules.back().push_back(comparison(*watch.only_if));
        }
    } else if (watch.only_if) {
        rules.push_back({comparison(*watch.only_if)});
    } else if (syscall.name == "mmap") {
        rules.push_back({bits(3, MAP_ANONYMOUS, 0)});
    } else {
        rules.emplace_back();
    }
    return rules;
}

std::vector<sock_filter> export_program(scmp_filter_ctx context) {
    const sys::Fd file(::memfd_create("filter", MFD_CLOEXEC));
    if (!file) sys::throw_errno("memfd_create");
    check(::seccomp_export_bpf(context, file.get()));
    std::vector<sock_filter> code(::lseek(file.get(), 0, SEEK_END) / sizeof(sock_filter));
    if (::pread(file.get(), code.data(), code.size() * sizeof(sock_filter), 0) < 0) {
        sys::throw_errno("cannot read the seccomp filter");
    }
    return code;
}

}  // namespace

std::vector<sock_filter> build_added_filter(std::span<const Watch> watches) {
    const std::unique_ptr<void, void (*)(void*)> context(::seccomp_init(SCMP_ACT_ALLOW),
                                                         &::seccomp_release);
    if (!context) check(-ENOMEM);
    // libseccomp would kill a 32-bit program. The tracer lets it through, and says so.
    check(::seccomp_attr_set(context.get(), SCMP_FLTATR_ACT_BADARCH, stop));
    // The watch of a whole call sorts before the narrower ones, which it makes needless.
    std::set<int> whole;
    for (const Watch& watch : std::set<Watch>(watches.begin(), watches.end())) {
        if (whole.contains(watch.syscall)) continue;
        for (const auto& rule : rules_for(watch)) {
            if (rule.empty()) whole.insert(watch.syscall);
            check(::seccomp_rule_add_array(context.get(), stop, watch.syscall,
                                           static_cast<unsigned>(rule.size()), rule.data()));
        }
    }
    return export_program(context.get());
}

std::vector<sock_filter> build_filter(std::span<const Watch> watches) {
    // The flags of clone3 are in memory, where a filter cannot look for CLONE_UNTRACED.
    std::vector<Watch> all{
        {SYS_io_uring_setup},
        {SYS_ptrace},
        {SYS_clone3},
        {SYS_prctl, {}, Condition{0, Condition::Test::int_equals, PR_SET_DUMPABLE}},
        {SYS_clone, {}, Condition{0, Condition::Test::has_bits, CLONE_UNTRACED}}};
    std::ranges::copy(watches, std::back_inserter(all));
    std::ranges::copy(unrecoverable_calls(), std::back_inserter(all));
    return build_added_filter(all);
}

}  // namespace faultrun::trace
