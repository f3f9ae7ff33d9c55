// --help and doctor.

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <cerrno>

#include "support/catch.hpp"
#include "support/faultrun.hpp"
#include "support/skip.hpp"
#include "trace/core/tracing_errors.hpp"

using faultrun::test::Json;
using faultrun::test::Ran;
using faultrun::test::Workspace;

namespace {

std::string checks_that(const char* result, const Ran& ran) {
    std::string names;
    const Json summary = ran.summary();
    for (const Json& check : summary["checks"]) {
        if (check["result"] == result)
            names += (names.empty() ? "" : " ") + check["name"].get<std::string>();
    }
    return names;
}

}  // namespace

TEST_CASE("each command's help leads with examples of it, and lists only its options") {
    const auto [command, option, other] = GENERATE(table<std::string, std::string, std::string>({
        {"explore", "--depth N", "--inject"},
        {"reproduce", "--budget", "--depth"},
        {"shrink", "--budget", "--file"},
        {"calls", "--json", "--out"},
        {"replay", "--repeat N", "--budget"},
        {"validate", "--filter", "--jobs"},
        {"merge", "--out DIR", "--jobs"},
        {"doctor", "--json", "--out"},
        {"schema", "--help", "--out"},
    }));
    const Workspace here;
    const Ran ran = here.shell("faultrun " + command + " --help");
    CHECK(ran.status == 0);
    CHECK(ran.out.starts_with("Examples:\n  faultrun " + command));
    CHECK_THAT(ran.out, has(option) && !has(other) && has("Exit status: "));
    const std::string whole = here.shell("faultrun --help").out;
    CHECK(whole.starts_with("Examples:\n"));
    CHECK_THAT(whole, has("  faultrun " + command) && has(option) && has(other));
}

TEST_CASE("an option that does not apply to a command is accepted, with a warning") {
    const Ran ran = Workspace().shell("faultrun schema --out x --jobs 2");
    CHECK(ran.status == 0);
    CHECK(Json::accept(ran.out));
    CHECK(ran.err ==
          "warning: --out does not apply to schema\nwarning: --jobs does not apply to schema\n");
}

TEST_CASE("commands that run no scenario refuse the wrong operands") {
    const auto [arguments, said] = GENERATE(table<std::string, std::string>({
        {"doctor s.yaml", "take no arguments"},
        {"merge", "needs the folders"},
    }));
    const Ran ran = Workspace().shell("faultrun " + arguments);
    CHECK(ran.status == 2);
    CHECK_THAT(ran.err, has(said));
}

TEST_CASE("doctor tries everything, and leaves nothing behind") {
    const Workspace here;
    const Ran ran = here.shell("TMPDIR=$PWD faultrun doctor --json");
    CHECK(ran.status == 0);
    CHECK(ran.summary()["ok"] == true);
    CHECK(
        checks_that("ok", ran).starts_with("ptrace seccomp call-info memory proc temp injection"));
    CHECK(here.shell("ls -A").out.empty());
}

TEST_CASE("doctor names each lack and its remedy") {
    const auto [prefix, failed, remedy] = GENERATE(table<std::string, std::string, std::string>({
        {"confined ptrace=EPERM", "ptrace", "--cap-add SYS_PTRACE"},
        {"confined ptrace=kill", "ptrace", "SystemCallFilter, must allow ptrace"},
        {"confined seccomp=EPERM", "seccomp", "must allow seccomp"},
        {"confined seccomp=EINVAL", "seccomp", "CONFIG_SECCOMP_FILTER"},
        // How a kernel before 5.3 answers PTRACE_GET_SYSCALL_INFO.
        {"confined ptrace:0x420e=EIO", "call-info", "needs Linux 5.3 or later"},
        {"confined process_vm_readv=EPERM", "memory", "must allow process_vm_readv"},
        {"confined readlink=EINVAL,readlinkat=EINVAL", "proc", "mount -t proc"},
        {"TMPDIR=/dev/null", "temp", "Set TMPDIR"},
        {"confined signalfd4=EPERM", "injection", "seccomp profile"},
        {"faultrun --inject 'EIO path=none' --", "ptrace", "itself being traced"},
    }));
    const Ran ran =
        Workspace().shell(prefix + " sh -c 'faultrun doctor --json >out; echo $? >&2'; cat out");
    INFO(prefix << '\n' << ran.err);
    CHECK(checks_that("failed", ran) == failed);
    CHECK_THAT(ran.err, has(remedy) && has("cannot work here yet.\n4\n"));
    CHECK_THAT(checks_that("ok", ran), !has("injection"));
}

TEST_CASE("doctor says which way of dropping packets a kernel lacks, and is still content") {
    const auto [option, limited, said] = GENERATE(table<int, std::string, std::string>({
        {TCP_MD5SIG, "drop-both", "relays connections instead"},
        {IP_MINTTL, "drop-in", "cannot make a connect hang"},
        {SO_ATTACH_FILTER, "drop-udp", "inconclusive for UDP"},
    }));
    const Ran ran = Workspace().shell("confined setsockopt:2:" + std::to_string(option) +
                                      "=ENOPROTOOPT faultrun doctor --json");
    CHECK(ran.status == 0);
    CHECK_THAT(checks_that("limited", ran), has(limited));
    CHECK_THAT(ran.err, has(said));
}

TEST_CASE("doctor notices a temporary folder that is noexec, and a /proc that is another's") {
    const Workspace here;
    const std::string apart = "unshare --map-root-user --mount --pid --fork ";
    if (here.shell(apart + "mount -t tmpfs none .").status != 0)
        return faultrun::test::skip("namespaces are not allowed here");
    const Ran ran = here.shell("mkdir tmp; " + apart +
                               "sh -c 'mount -t tmpfs -o noexec none tmp; "
                               "TMPDIR=$PWD/tmp faultrun doctor --json'");
    CHECK(checks_that("failed", ran) == "proc temp");
    CHECK_THAT(ran.err, has("not mounted noexec") && has("--mount-proc"));
}

TEST_CASE("a run names the same remedy as doctor") {
    const Workspace here;
    here.write("s.yaml", "run: 'true'");
    const Ran ran = here.shell("confined ptrace=EPERM faultrun s.yaml");
    CHECK(ran.status == 4);
    CHECK_THAT(ran.out, has("--cap-add SYS_PTRACE"));
}

TEST_CASE("each of Yama's scopes has its remedy") {
    using faultrun::trace::why_not_traceable;
    CHECK_THAT(why_not_traceable(EPERM, {.yama_scope = 1}), !has("Yama"));
    CHECK_THAT(why_not_traceable(EPERM, {.yama_scope = 2}),
               has("sysctl kernel.yama.ptrace_scope=1"));
    CHECK_THAT(why_not_traceable(EPERM, {.yama_scope = 3, .traced = true}),
               has("reboot") && has("itself being traced"));
}
