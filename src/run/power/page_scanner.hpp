// Finds the changes to a file that no call tells of: stores into a mapping, and asynchronous
// writes.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "power/record/record_writer.hpp"

namespace faultrun::run {

class PageScanner {
public:
    /// What the file holds now is taken as known.
    explicit PageScanner(std::shared_ptr<const sys::Fd> file);

    /// Copies the pages between two offsets that have changed since they were last looked at.
    /// Returns where they are.
    std::vector<power::Extent> changed(power::RecordWriter& writer, std::uint64_t from = 0,
                                       std::uint64_t to = power::file_end);
    /// The pages from this offset on are gone.
    void forget_from(std::uint64_t offset);

private:
    void each_changed(std::uint64_t from, std::uint64_t to,
                      const std::function<void(std::uint64_t, std::string_view)>& take);

    std::shared_ptr<const sys::Fd> file_;
    std::map<std::uint64_t, std::size_t> hashes_;  ///< By offset. A page of zeros has none.
};

}  // namespace faultrun::run
