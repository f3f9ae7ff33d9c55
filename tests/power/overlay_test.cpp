#include "power/states/overlay.hpp"

#include <rapidcheck.h>

#include "support/catch.hpp"

namespace faultrun::power {

TEST_CASE("an overlay has each byte from the last write to it") {
    CHECK(rc::check([](const std::vector<std::tuple<std::uint8_t, std::uint8_t, bool>>& steps) {
        Overlay overlay;
        std::vector<std::uint64_t> expected(512, Extent::zeros);
        std::uint64_t source = 0;
        for (const auto& [offset, length, removes] : steps) {
            removes ? static_cast<void>(overlay.take(offset, offset + length))
                    : overlay.put({offset, length, source});
            for (std::size_t i = 0; i < length; ++i)
                expected[offset + i] = removes ? Extent::zeros : source++;
        }
        std::vector<std::uint64_t> found(512, Extent::zeros);
        std::uint64_t end = 0;
        for (const Extent& extent : overlay.extents()) {
            RC_ASSERT(extent.offset >= std::exchange(end, extent.end()));
            for (std::size_t i = 0; i < extent.length; ++i)
                found[extent.offset + i] = extent.source + i;
        }
        RC_ASSERT(found == expected);
    }));
}

}  // namespace faultrun::power
