// The combinations of a matrix.

#include <fmt/core.h>

#include <algorithm>

#include "scenario/read/limits.hpp"
#include "scenario/read/reader.hpp"
#include "scenario/read/variables.hpp"

namespace faultrun::scenario {

namespace {

std::vector<const Node*> read_axis(const Node& entry, Problems& problems) {
    if (!is_variable_name(entry.key)) {
        problems.add({entry.key_offset, fmt::format("{} cannot name a variable", quote(entry.key)),
                      "use letters, digits and '_', and no digit first"});
    }
    if (entry.is_blank() || (entry.is_list() && entry.children.empty())) {
        problems.add({entry.offset,
                      fmt::format("{} has no values, so nothing would run", quote(entry.key)),
                      "list some, as in [1, 2, 3]"});
        return {};
    }
    std::vector<const Node*> values;
    for (const Node* item : items(entry)) {
        if (problems.attempt([&] { require_scalar(*item); })) values.push_back(item);
    }
    return values;
}

}  // namespace

std::vector<Axis> read_matrix(const Node* matrix, Problems& problems) {
    if (matrix == nullptr || matrix->is_null()) return {};
    if (!matrix->is_map()) {
        problems.add({matrix->offset, "'matrix' must map names to lists of values",
                      "write it like {N: [1, 2, 3]}"});
        return {};
    }
    std::vector<Axis> axes;
    std::size_t runs = 1;
    for (const Node& entry : matrix->children) {
        auto values = read_axis(entry, problems);
        axes.push_back({entry.key, std::move(values)});
        runs *= std::max<std::size_t>(axes.back().values.size(), 1);
        if (runs > limits::runs) {
            problems.stop({entry.key_offset,
                           fmt::format("the matrix makes more than {} runs", limits::runs),
                           "use fewer values, or split the scenario"});
        }
    }
    return axes;
}

std::size_t count_combinations(const std::vector<Axis>& axes) {
    std::size_t count = 1;
    for (const Axis& axis : axes) count *= std::max<std::size_t>(axis.values.size(), 1);
    return count;
}

std::vector<const Node*> combination(const std::vector<Axis>& axes, std::size_t index) {
    std::vector<const Node*> chosen(axes.size());
    for (std::size_t i = axes.size(); i-- > 0;) {
        const auto& values = axes[i].values;
        if (values.empty()) continue;
        chosen[i] = values[index % values.size()];
        index /= values.size();
    }
    return chosen;
}

}  // namespace faultrun::scenario
