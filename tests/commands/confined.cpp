// Runs a command under a seccomp filter.
//
//   confined docker COMMAND...                  as in a container with Docker's defaults
//   confined CALL[[:POSITION]:ARGUMENT]=HOW COMMAND...   HOW is an errno's name, or `kill`

#include <linux/capability.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

#include "sys/names.hpp"
#include "sys/text.hpp"

namespace {

using namespace faultrun;

// Docker's profile is a list of what is allowed. These are the calls that it leaves out, or gives
// only with a capability that a container lacks by default.
constexpr std::string_view left_out =
    "_sysctl acct add_key afs_syscall bpf clock_settime create_module delete_module fanotify_init "
    "finit_module fsconfig fsmount fsopen fspick get_kernel_syms get_mempolicy getpmsg init_module "
    "io_uring_enter io_uring_register io_uring_setup ioperm iopl kcmp kexec_file_load kexec_load "
    "keyctl lookup_dcookie lsm_get_self_attr lsm_list_modules lsm_set_self_attr mbind "
    "migrate_pages mount mount_setattr move_mount move_pages nfsservctl open_by_handle_at "
    "open_tree perf_event_open pidfd_getfd pivot_root process_madvise putpmsg query_module "
    "quotactl quotactl_fd reboot request_key security set_mempolicy set_mempolicy_home_node "
    "setdomainname sethostname setns settimeofday swapoff swapon sysfs syslog tuxcall umount2 "
    "unshare uselib userfaultfd ustat vhangup vserver";
constexpr std::string_view conditional = "clone clone3 personality socket";
// Calls from here on are newer than that list, and so denied.
constexpr int first_new_call = 457;

void check(int result) {
    if (result >= 0) return;
    std::fprintf(stderr, "confined: %s\n", std::strerror(-result));
    std::exit(125);
}

void add_if(scmp_filter_ctx filter, std::uint32_t action, int call, const scmp_arg_cmp& test) {
    check(::seccomp_rule_add_array(filter, action, call, 1, &test));
}

// Root in a container has these and no others: no CAP_SYS_PTRACE, above all.
void drop_capabilities() {
    for (int capability = 0; ::prctl(PR_CAPBSET_READ, capability) >= 0; ++capability) {
        const auto kept = {CAP_AUDIT_WRITE, CAP_CHOWN,     CAP_DAC_OVERRIDE, CAP_FOWNER,
                           CAP_FSETID,      CAP_KILL,      CAP_MKNOD,        CAP_NET_BIND_SERVICE,
                           CAP_NET_RAW,     CAP_SETFCAP,   CAP_SETGID,       CAP_SETPCAP,
                           CAP_SETUID,      CAP_SYS_CHROOT};
        if (std::ranges::count(kept, capability) == 0) ::prctl(PR_CAPBSET_DROP, capability);
    }
}

scmp_filter_ctx docker_filter() {
    scmp_filter_ctx filter = ::seccomp_init(SCMP_ACT_ERRNO(EPERM));
    const auto is_in = [](std::string_view list, std::string_view name) {
        return std::ranges::count(sys::split(list, ' '), name) > 0;
    };
    for (int call = 0; call < first_new_call; ++call) {
        char* name = ::seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, call);
        if (name != nullptr && !is_in(left_out, name) && !is_in(conditional, name))
            check(::seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 0));
        std::free(name);
    }
    constexpr scmp_datum_t namespaces = CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS |
                                        CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET;
    add_if(filter, SCMP_ACT_ALLOW, SCMP_SYS(clone), {0, SCMP_CMP_MASKED_EQ, namespaces, 0});
    // A filter cannot see clone3's flags. ENOSYS makes the C library fall back on clone.
    check(::seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0));
    add_if(filter, SCMP_ACT_ALLOW, SCMP_SYS(socket), {0, SCMP_CMP_NE, AF_VSOCK, 0});
    constexpr scmp_datum_t only_asks = 0xffffffff;
    for (const scmp_datum_t persona : std::initializer_list<scmp_datum_t>{
             PER_LINUX, PER_LINUX32, UNAME26, scmp_datum_t{UNAME26} | PER_LINUX32, only_asks})
        add_if(filter, SCMP_ACT_ALLOW, SCMP_SYS(personality), {0, SCMP_CMP_EQ, persona, 0});
    return filter;
}

scmp_filter_ctx denying_filter(std::string_view rules) {
    scmp_filter_ctx filter = ::seccomp_init(SCMP_ACT_ALLOW);
    for (const std::string_view rule : sys::split(rules, ',')) {
        const auto sides = sys::split(rule, '=');
        const auto target = sys::split(sides.at(0), ':');
        const int call = ::seccomp_syscall_resolve_name(std::string(target.at(0)).c_str());
        const std::uint32_t action = sides.at(1) == "kill"
                                         ? SCMP_ACT_KILL_PROCESS
                                         : SCMP_ACT_ERRNO(sys::errno_number(sides.at(1)).value());
        if (target.size() == 1) {
            check(::seccomp_rule_add(filter, action, call, 0));
        } else {
            const unsigned position = target.size() == 2 ? 0 : std::stoi(std::string(target[1]));
            add_if(filter, action, call,
                   {position, SCMP_CMP_EQ, std::stoull(std::string(target.back()), nullptr, 0), 0});
        }
    }
    return filter;
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc < 3) check(-EINVAL);
    const bool as_docker = std::string_view(argv[1]) == "docker";
    if (as_docker) drop_capabilities();
    check(::seccomp_load(as_docker ? docker_filter() : denying_filter(argv[1])));
    ::execvp(argv[2], argv + 2);
    check(-errno);
} catch (const std::exception&) {
    check(-EINVAL);
}
