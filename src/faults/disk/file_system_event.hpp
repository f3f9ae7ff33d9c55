// What the events that treat a folder as a file system of its own have in common.
#pragma once

#include <string>

#include "faults/disk/async_io.hpp"
#include "faults/engine/fault_handler.hpp"

namespace faultrun::faults {

/// Whether the call is a rename or link between the inside of `area` and the rest, for which a
/// real kernel gives EXDEV.
bool crosses_edge(const PathPattern& area, const Call& call);

/// Neither a tmpfs nor a FUSE mount can clone a file. Returns the errno of a clone that has a file
/// inside `area`, or 0.
int clone_error(const PathPattern& area, const Call& call);

class FileSystemEvent : public FaultHandler {
public:
    using FaultHandler::FaultHandler;

    void add_to(Plan& plan) const override;
    void finish() override { aio_.finish(); }

protected:
    /// A lasting plan for `interest`, and for the calls that name their files through memory.
    static Plan lasting_plan_for(trace::Interest interest);
    /// `place` is as for Host::event_began.
    void activate(const Target* place);
    /// Looks in any call for what the imitation misses, which is reported if the event ever begins.
    void note_limits(const Call& call);

    AsyncIo aio_{context_};
    bool began_ = false;
    bool active_ = false;  ///< The event has begun and not ended.

private:
    void report_limits() const;

    /// A name that crossed the edge outside the event. The folder is an ordinary one then, so that
    /// the run is like its baseline.
    std::string crossed_;
    /// A folder that the program made a layer of an overlay mount. The kernel uses layers without
    /// calls that name them, so no event reaches those.
    std::string layer_;
};

}  // namespace faultrun::faults
