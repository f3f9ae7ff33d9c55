#include "sys/mounts.hpp"

#include "support/catch.hpp"

using namespace faultrun::sys;
using Paths = std::vector<std::string>;

TEST_CASE("bind mounts give a file its other paths") {
    const std::string plain =
        "1 0 8:1 / / rw - ext4 /dev/sda rw\n2 1 0:9 / /data/tmp rw - tmpfs none rw\n";
    const auto host = parse_mounts(plain);
    const auto bound = parse_mounts(plain + "3 1 8:1 /data /my\\040view rw - ext4 /dev/sda rw\n");
    CHECK_FALSE(has_overlap(host));
    CHECK(has_overlap(bound));
    CHECK(other_paths("/my view/a", bound, host) == Paths{"/data/a"});
    CHECK(other_paths("/data", bound, bound) == Paths{"/my view"});
    CHECK(other_paths("/database", bound, bound).empty());
    // At the other path, the tmpfs hides it.
    CHECK(other_paths("/my view/tmp/a", bound, host).empty());
}
