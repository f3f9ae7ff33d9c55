#include "trace/filter/filter_chain.hpp"

#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <system_error>

#include "trace/core/proc.hpp"
#include "trace/core/remote.hpp"
#include "trace/filter/seccomp_filter.hpp"

namespace faultrun::trace {

namespace {

constexpr int filter_limit = 32;
constexpr std::size_t length_limit = 3000;
constexpr std::size_t remembered_limit = 256;

// A shell's children load the same few filters over and over.
const std::vector<sock_filter>& code_for(const std::vector<Watch>& watches) {
    static std::map<std::vector<Watch>, std::vector<sock_filter>> remembered;
    if (const auto found = remembered.find(watches); found != remembered.end())
        return found->second;
    if (remembered.size() == remembered_limit) remembered.clear();
    return remembered[watches] = build_added_filter(watches);
}

// Memory below the stack pointer, if it is there.
std::optional<std::uint64_t> spare_stack(pid_t tid, std::size_t size) {
    constexpr std::uint64_t red_zone = 128;
    const auto registers = Registers::of(tid);
    if (!registers) return std::nullopt;
    const std::uint64_t address = (registers->sp() - red_zone - size) / 16 * 16;
    return peek_bytes(tid, address, size).size() == size ? std::optional(address) : std::nullopt;
}

long load(Remote& remote, const std::vector<sock_filter>& code, bool alone) {
    const std::string_view instructions(reinterpret_cast<const char*>(code.data()),
                                        code.size() * sizeof code[0]);
    std::string bytes(sizeof(sock_fprog), '\0');
    bytes += instructions;
    // To borrow the stack saves two calls. But below a small one may lie what other threads use,
    // so with those it is only for a program that has used up its address space.
    auto spare = alone ? spare_stack(remote.tid(), bytes.size()) : std::nullopt;
    std::uint64_t address = 0;
    try {
        if (!spare) address = remote.put_bytes(bytes);
    } catch (const std::system_error& failure) {
        spare = spare_stack(remote.tid(), bytes.size());
        if (!spare) return -failure.code().value();
    }
    Patches borrowed;
    if (spare) borrowed.apply(remote.tid(), address = *spare, bytes);
    poke(remote.tid(), address,
         sock_fprog{static_cast<unsigned short>(code.size()),
                    reinterpret_cast<sock_filter*>(address + sizeof(sock_fprog))});
    const long result =
        remote.call(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                    SECCOMP_FILTER_FLAG_TSYNC | SECCOMP_FILTER_FLAG_SPEC_ALLOW, address);
    borrowed.undo(remote.tid());
    return result;
}

}  // namespace

FilterChain::FilterChain(const std::vector<Watch>& first)
    : first_(std::make_shared<std::set<Watch>>(first.begin(), first.end())) {}

bool FilterChain::is_full() const {
    return added_ >= filter_limit || length_ >= length_limit;
}

bool FilterChain::has(const Watch& watch) const {
    return watches_->contains({watch.syscall}) || watches_->contains(watch);
}

bool FilterChain::has(const std::vector<Watch>& watches) const {
    return std::ranges::all_of(watches, [&](const Watch& watch) { return has(watch); });
}

std::vector<Watch> FilterChain::lacking(std::vector<Watch> watches) const {
    std::erase_if(watches, [&](const Watch& watch) { return has(watch); });
    return watches;
}

int FilterChain::add(Remote& remote, const std::vector<Watch>& watches) {
    const std::vector<sock_filter>& code = code_for(watches);
    const long result = load(remote, code, remote.has_memory_to_itself());
    // A positive result names a thread whose filters are not those of the others.
    if (result != 0) return result < 0 ? static_cast<int>(-result) : ESRCH;
    auto all = std::make_shared<std::set<Watch>>(*watches_);
    all->insert(watches.begin(), watches.end());
    watches_ = std::move(all);
    ++added_;
    length_ += code.size();
    return 0;
}

bool has_room_for_chain() {
    // The kernel allows 32,768 instructions, and counts about twice the 4,096 of one filter.
    if (proc::filter_count(::getpid()) <= 2) return true;
    const pid_t prober = ::fork();
    if (prober == 0) {
        std::vector<sock_filter> code(BPF_MAXINSNS, BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0));
        code.back() = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
        const sock_fprog program{BPF_MAXINSNS, code.data()};
        ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
        for (int i = 0; i < 3; ++i) {
            if (::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) < 0) ::_exit(1);
        }
        ::_exit(0);
    }
    int status = 1;
    return prober > 0 && ::waitpid(prober, &status, 0) == prober && status == 0;
}

}  // namespace faultrun::trace
