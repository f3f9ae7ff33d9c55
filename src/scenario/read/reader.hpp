// Reading typed values out of a tree, going on past each mistake to find the next.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/scenario.hpp"
#include "scenario/keys.hpp"
#include "scenario/read/problems.hpp"
#include "scenario/read/values.hpp"
#include "scenario/yaml/tree.hpp"

namespace faultrun::scenario {

class Scope;

/// Throws a Problem unless the node is one piece of text.
void require_scalar(const Node& node);

/// A mapping whose keys have been checked against their table.
class Fields {
public:
    /// Reports unknown, duplicate and empty keys, and then leaves them out.
    Fields(const Node& map, Level level, Problems& problems);

    const Node& node() const { return map_; }
    Level level() const { return level_; }
    const Node* find(std::string_view key) const;
    /// Whether the author tried to give the key, even misspelt or empty.
    bool mentions(std::string_view key) const;
    /// Where the key is, or else where the mapping is.
    std::size_t place(std::string_view key) const;
    /// Reports the later of two keys that exclude each other, if both are given.
    void refuse_both(std::string_view a, std::string_view b, const std::string& hint,
                     Problems& problems) const;

private:
    void report_unknown(const Node& entry, Problems& problems);

    const Node& map_;
    Level level_;
    std::vector<std::pair<std::string_view, const Node*>> entries_;
    std::set<std::string, std::less<>> attempted_;
};

class Reader {
public:
    explicit Reader(Problems& problems) : problems_(problems) {}

    Problems& problems() const { return problems_; }
    /// Without a scope, ${NAME} is plain text.
    void use(Scope* scope) { scope_ = scope; }
    Scope* scope() const { return scope_; }
    bool has_scope() const { return scope_ != nullptr; }

    /// Throws Problem.
    Value value(const Node& node);

    /// Calls `take` with the key's value, or with each of them if its table allows several.
    /// A Problem, from `take` too, is reported.
    void each(const Fields& fields, std::string_view key,
              const std::function<void(const Value&)>& take);

    /// A shell command, in which ${NAME} is left for the shell. Throws Problem.
    Value shell(const Node& node);

    /// What an entry of `files` or `links` stands for. A matrix searches the disk once. Throws
    /// Problem.
    const std::vector<CarriedFile>& files(const Value& entry, const std::string& directory);

    /// Counts memory that the runs of one file take. Throws Mistake past the limit.
    void spend(std::size_t bytes, std::size_t offset);

private:
    /// A matrix repeats its regexes, so each is compiled only once. Throws Problem.
    void require_regex(const Value& value);

    Problems& problems_;
    Scope* scope_ = nullptr;
    std::set<std::string> sound_regexes_;
    std::map<std::string, std::vector<CarriedFile>> found_files_;
    std::size_t spent_ = 0;
};

/// `fields` are what the first argument was read from.
void check_possible(const CallTrigger& trigger, const Fields& fields, Problems& problems);
void check_possible(const Fault& fault, const Fields& fields, Problems& problems);

/// Checks the faults, which must come from a file, against the rest of their scenario.
void check_possible(const Scenario& scenario, Problems& problems);
/// The same for `power-loss` and `writeback-failed`: each by itself, and then with the scenario.
void check_power_fault(const Fault& fault, const Fields& fields, Problems& problems);
void check_power_faults(const Scenario& scenario, const Fields& top, Problems& problems);

/// One variable of a matrix.
struct Axis {
    std::string name;
    std::vector<const Node*> values;  ///< Empty after a mistake.
};

/// `matrix` may be null. Throws Mistake if it makes too many runs.
std::vector<Axis> read_matrix(const Node* matrix, Problems& problems);

std::size_t count_combinations(const std::vector<Axis>& axes);

/// One value for each axis, or null for an empty one. The last axis changes fastest.
std::vector<const Node*> combination(const std::vector<Axis>& axes, std::size_t index);

}  // namespace faultrun::scenario
