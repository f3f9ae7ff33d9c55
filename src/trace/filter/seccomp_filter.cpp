#include "trace/filter/seccomp_filter.hpp"

#include <linux/futex.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <set>
#include <system_error>

#include "sys/fd.hpp"
#include "trace/core/unrestarted_calls.hpp"

namespace faultrun::trace {

namespace {

constexpr std::uint32_t stop = SCMP_ACT_TRACE(filter_mark);
constexpr std::uint64_t int_bits = 0xffffffff;

void check(int result) {
    if (result < 0) {
        throw std::system_error(-result, std::generic_category(), "cannot build a seccomp filter");
    }
}

scmp_arg_cmp bits(sys::Arg arg, std::uint64_t mask, std::uint64_t value) {
    return {static_cast<unsigned>(arg), SCMP_CMP_MASKED_EQ, mask, value};
}

scmp_arg_cmp comparison(const Condition& condition) {
    const auto [arg, test, value] = condition;
    if (test == Condition::Test::exceeds)
        return {static_cast<unsigned>(arg), SCMP_CMP_GT, value, 0};
    return bits(arg, test == Condition::Test::has_bits ? value : int_bits, value);
}

class Builder {
public:
    Builder() {
        if (!context_) check(-ENOMEM);
        // libseccomp would kill a 32-bit program. The tracer lets it through, and says so.
        check(::seccomp_attr_set(context_.get(), SCMP_FLTATR_ACT_BADARCH, stop));
    }

    void add(const sys::Syscall& syscall) {
        if (!whole_.insert(syscall.number).second) return;
        check(::seccomp_rule_add_array(context_.get(), stop, syscall.number, 0, nullptr));
    }

    template <class... Comparison>
    void add(const sys::Syscall& syscall, const Comparison&... conditions) {
        if (whole_.contains(syscall.number)) return;
        const std::array all{conditions...};
        check(
            ::seccomp_rule_add_array(context_.get(), stop, syscall.number, all.size(), all.data()));
    }

    template <class... Comparison>
    void add_named(std::string_view name, const Comparison&... condition) {
        if (const sys::Syscall* syscall = sys::find_syscall(name)) add(*syscall, condition...);
    }

    std::vector<sock_filter> program() const {
        const sys::Fd file(::memfd_create("filter", MFD_CLOEXEC));
        if (!file) sys::throw_errno("memfd_create");
        check(::seccomp_export_bpf(context_.get(), file.get()));
        std::vector<sock_filter> code(::lseek(file.get(), 0, SEEK_END) / sizeof(sock_filter));
        if (::pread(file.get(), code.data(), code.size() * sizeof(sock_filter), 0) < 0) {
            sys::throw_errno("cannot read the seccomp filter");
        }
        return code;
    }

private:
    std::unique_ptr<void, void (*)(void*)> context_{::seccomp_init(SCMP_ACT_ALLOW),
                                                    &::seccomp_release};
    std::set<int> whole_;
};

void add_watch(Builder& builder, const Watch& watch) {
    const sys::Syscall& syscall = sys::syscall_by_number(watch.syscall);
    if (watch.descriptor && watch.only_if) {
        builder.add(syscall, bits(syscall.fd, int_bits, *watch.descriptor),
                    comparison(*watch.only_if));
    } else if (watch.descriptor && syscall.fd != sys::no_arg) {
        builder.add(syscall, bits(syscall.fd, int_bits, *watch.descriptor));
        if (syscall.source != sys::no_arg) {
            builder.add(syscall, bits(syscall.source, int_bits, *watch.descriptor));
        }
    } else if (syscall.name == "futex") {
        for (const int wait :
             {FUTEX_WAIT, FUTEX_WAIT_BITSET, FUTEX_LOCK_PI, FUTEX_WAIT_REQUEUE_PI}) {
            builder.add(syscall, bits(1, FUTEX_CMD_MASK & int_bits, wait));
        }
    } else if (watch.only_if) {
        builder.add(syscall, comparison(*watch.only_if));
    } else if (syscall.name == "mmap") {
        builder.add(syscall, bits(3, MAP_ANONYMOUS, 0));
    } else {
        builder.add(syscall);
    }
}

void add_watches(Builder& builder, std::span<const Watch> watches) {
    const std::set<Watch> distinct(watches.begin(), watches.end());
    for (const bool narrow : {false, true}) {
        for (const Watch& watch : distinct) {
            if ((watch.descriptor || watch.only_if) == narrow) add_watch(builder, watch);
        }
    }
}

}  // namespace

std::vector<sock_filter> build_added_filter(std::span<const Watch> watches) {
    Builder builder;
    add_watches(builder, watches);
    return builder.program();
}

std::vector<sock_filter> build_filter(std::span<const Watch> watches) {
    Builder builder;
    std::vector<Watch> all(watches.begin(), watches.end());
    std::ranges::copy(unrecoverable_calls(), std::back_inserter(all));
    add_watches(builder, all);
    // The flags of clone3 are in memory, where a filter cannot look for CLONE_UNTRACED.
    for (const auto* name : {"io_uring_setup", "ptrace", "clone3"}) builder.add_named(name);
    builder.add_named("prctl", bits(0, int_bits, PR_SET_DUMPABLE));
    builder.add_named("clone", bits(0, CLONE_UNTRACED, CLONE_UNTRACED));
    return builder.program();
}

}  // namespace faultrun::trace
