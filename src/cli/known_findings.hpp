// The file of `--known`: one line for each finding that is not to fail a search.
#pragma once

#include <set>
#include <string>
#include <vector>

namespace faultrun::cli {

class KnownFindings {
public:
    /// Throws scenario::Mistake for a line that is no entry, and UsageError if the file cannot be
    /// read. An empty name stands for an empty list.
    KnownFindings(std::string file, bool may_be_missing);

    /// Whether the id is listed. If it is, its entry counts as one that still occurs.
    bool match(const std::string& id);
    void add(const std::string& id, const std::string& description);
    /// The lines of the entries that nothing has matched.
    std::vector<std::string> unmatched() const;
    /// Writes the file, with its comments and its order as they were.
    void save(bool drops_unmatched) const;

private:
    struct Line {
        std::string id;  ///< Empty for a comment.
        std::string text;
    };

    std::string file_;
    std::vector<Line> lines_;
    std::set<std::string> matched_;
};

}  // namespace faultrun::cli
