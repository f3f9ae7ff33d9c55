// The network events against what real ones were recorded to do.

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "support.hpp"
#include "support/skip.hpp"

using namespace faultrun::test;

namespace {

// The probe mostly waits for the kernel's timers, so the events run side by side.
Ran run_probes(const std::string& prefix, const std::string& scenarios) {
    const Workspace here;
    return here.shell(
        "cp -r \"$SOURCE_DIR\"/tests/faults/truth \"$(command -v faultrun)\" . && chmod -R a+rwX . "
        "&& PATH=/usr/bin:$PATH HOME=$PWD " +
        prefix + " ./faultrun --json --jobs 3 truth/network/" + scenarios);
}

bool has_ipv6() {
    const bool has_it =
        Workspace()
            .shell(PYTHON " -c 'import socket; socket.socket(socket.AF_INET6).bind((\"::1\", 0))'")
            .status == 0;
    if (!has_it) skip("this machine has no ::1");
    return has_it;
}

}  // namespace

TEST_CASE("network events print what real ones did, for an ordinary user in a container or not") {
    if (!has_ipv6()) return;
    const std::string container = GENERATE("", "confined docker ");
    const std::string user =
        ::geteuid() == 0 ? "setpriv --reuid 65534 --regid 65534 --clear-groups" : "";
    const Ran ran = run_probes(container + user, "*.yaml");
    CHECK(ran.status == 0);
    CHECK(ran.summary()["runs"].size() == 3);
}

TEST_CASE("on a kernel without TCP_MD5SIG, the relay prints what real silence did") {
    if (!has_ipv6()) return;
    const Ran ran = run_probes(
        "confined setsockopt:2:" + std::to_string(TCP_MD5SIG) + "=ENOPROTOOPT", "peer-silent.yaml");
    CHECK(ran.status == 0);
    CHECK_THAT(ran.run()["notes"].dump(), has("faultrun relayed it"));
}

TEST_CASE("real network events still print what was recorded") {
    if (!has_ipv6() || !can_filter_packets()) return;
    const Ran ran = Workspace().shell(R"(
        PATH=/usr/bin:/usr/sbin:$PATH truth=$SOURCE_DIR/tests/faults/truth
        for event in peer-silent peer-silent-in peer-down; do
            "$truth/network/real.sh" $event |
                python3 "$truth/compare.py" "$truth/network/expected/$event.txt" &
        done
        wait)");
    INFO(ran.err);
    CHECK(ran.out == "0 of 101 lines differ\n0 of 101 lines differ\n0 of 101 lines differ\n");
}
