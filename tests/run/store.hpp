// Scenarios for the server in store.py.
#pragma once

#include <string>

#include "support/faultrun.hpp"

namespace faultrun::test {

/// A folder that holds store.py.
class StoreWorkspace : public Workspace {
public:
    StoreWorkspace() { shell("cp \"$SOURCE_DIR/tests/run/store.py\" ."); }

    /// Runs a scenario that has the file, `PORT` and `DB_PORT`, and `keys`.
    Ran run(const std::string& keys, const std::string& options = "") const {
        return scenario("files: [store.py]\nports: [PORT, DB_PORT]\n" + keys, options);
    }

    /// The same, for the server with these habits under a workload of five lines.
    Ran serve(const std::string& habits, const std::string& keys,
              const std::string& options = "") const {
        return run("run: python3 -S store.py serve $PORT " + habits +
                       "\nready: {port: '${PORT}'}\nworkload: python3 -S store.py put $PORT 5\n" +
                       keys,
                   options);
    }
};

}  // namespace faultrun::test
