// The rule for a program that comes with no check: a cut must not destroy what was there before.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/power_cut.hpp"
#include "power/states/layout.hpp"

namespace faultrun::power {

class OlderData {
public:
    explicit OlderData(const History& history);

    bool empty() const { return files_.empty(); }
    std::optional<DestroyedFile> destroyed_in(const Layout& layout);
    /// Whether the real folder now has the file as the recorded run left it.
    bool is_made_again(const std::string& directory, const DestroyedFile& file) const;
    /// Leaves the file out from now on.
    void exempt(const DestroyedFile& file);

private:
    struct OlderFile {
        std::string path;
        Index entry = none;
        Index node = none;
        bool is_removed = false;  ///< The run ends with nothing under its name.
        Index copy = none;        ///< The node that was last written before it was removed.
        std::uint64_t copied = 0;
    };

    void add(const std::string& path, Index entry, bool has_journal);
    void find_copy(OlderFile& file, Index removal) const;
    bool is_complete(const Placed& placed);
    bool is_as_after_a_write(const Placed& placed) const;
    bool is_destroyed(const OlderFile& file, const Layout& layout,
                      const std::map<Index, std::string>& paths);

    const History& history_;
    const Record& record_;
    Layout last_;
    std::map<Index, std::string> last_paths_;
    std::vector<OlderFile> files_;
    /// For each node, the moments at which it was complete, and once needed, what it held.
    std::map<Index, std::map<Index, std::optional<Contents>>> versions_;
};

}  // namespace faultrun::power
