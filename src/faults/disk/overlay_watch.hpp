// Overlay file systems that the program builds on an event's path.
#pragma once

#include <string>

#include "faults/engine/effect.hpp"

namespace faultrun::faults {

/// The kernel uses an overlay's layers without calls that name them, so no event reaches those.
/// This makes the run inconclusive if the event ever begins.
class OverlayWatch {
public:
    explicit OverlayWatch(const Context& context) : context_(context) {}

    static void add_to(trace::Plan& plan);
    /// Takes any call.
    void see(const trace::Call& call);
    void event_began();

private:
    void tell() const;

    const Context& context_;
    std::string layer_;
    bool began_ = false;
};

}  // namespace faultrun::faults
