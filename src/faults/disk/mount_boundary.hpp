// The edge of a folder that an event treats as a file system of its own.
#pragma once

#include <string>

#include "faults/engine/effect.hpp"

namespace faultrun::faults {

/// Whether the call is a rename or link between the inside of `area` and the rest, for which a
/// real kernel gives EXDEV.
bool crosses_edge(const PathPattern& area, const trace::Call& call);

/// Neither a tmpfs nor a FUSE mount can clone a file. Returns the errno of a clone that has a file
/// inside `area`, or 0.
int clone_error(const PathPattern& area, const trace::Call& call);
/// A clone's source is not where a filter looks for a descriptor, so all clones must stop.
std::vector<trace::Watch> clone_watches();

/// Before and after its event the folder is an ordinary one, so that the run is like its baseline.
/// This tells the report of a name that crossed the edge then, if the event ever begins.
class MountBoundary {
public:
    explicit MountBoundary(const Context& context) : context_(context) {}

    static void add_to(trace::Plan& plan);
    /// For calls outside the event.
    void see(const trace::Call& call);
    void event_began();

private:
    void tell() const;

    const Context& context_;
    std::string crossed_;
    bool began_ = false;
};

}  // namespace faultrun::faults
