#include "faults/disk/overlay_watch.hpp"

#include <sys/syscall.h>

#include "faults/engine/stable_path.hpp"
#include "sys/text.hpp"
#include "trace/core/memory.hpp"
#include "trace/decode/paths.hpp"

namespace faultrun::faults {

namespace {

// The options that a call gives to a new mount, as mount(2) spells them.
std::string mount_options(const trace::Call& call) {
    const auto text = [&](sys::Arg arg) {
        return trace::peek_string(call.caller.tid, call.args[arg]).value_or("");
    };
    if (call.syscall->number == SYS_mount) return text(4);
    return call.syscall->number == SYS_fsconfig ? text(2) + '=' + text(3) : "";
}

}  // namespace

void OverlayWatch::add_to(trace::Plan& plan) {
    plan.watch({SYS_mount, SYS_fsconfig});
}

void OverlayWatch::see(const trace::Call& call) {
    const std::string options = mount_options(call);
    if (options.empty()) return;
    for (const std::string_view option : sys::split(options, ',')) {
        if (!option.starts_with("upperdir=") && !option.starts_with("lowerdir")) continue;
        for (const std::string_view folder : sys::split(option.substr(option.find('=') + 1), ':')) {
            const std::string path =
                trace::resolve_path(call.caller, folder, {.own_mounts = true}).path;
            if (!context_.matcher.path().covers(path)) continue;
            layer_ = relative_to(context_.directory, path);
            return tell();
        }
    }
}

void OverlayWatch::event_began() {
    began_ = true;
    tell();
}

void OverlayWatch::tell() const {
    if (!began_ || layer_.empty()) return;
    context_.host.cannot_imitate(layer_ +
                                 " is a layer of an overlay mount, whose files the event does not "
                                 "reach: give the fault the overlay's own path");
}

}  // namespace faultrun::faults
