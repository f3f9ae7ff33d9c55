#include "faults/disk/file_system_event.hpp"

#include <linux/fs.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "sys/long_path.hpp"
#include "sys/text.hpp"
#include "trace/decode/paths.hpp"

namespace faultrun::faults {

namespace {

// The options that a call gives to a new mount, as mount(2) spells them.
std::string mount_options(const Call& call) {
    const auto text = [&](sys::Arg arg) {
        return trace::peek_string(call.caller.tid, call.args[arg]).value_or("");
    };
    if (call.syscall->number == SYS_mount) return text(4);
    return call.syscall->number == SYS_fsconfig ? text(2) + '=' + text(3) : "";
}

// The first layer inside `area` of the overlay that the call mounts, or "".
std::string overlay_layer_in(const PathPattern& area, const Call& call) {
    const std::string options = mount_options(call);
    for (const std::string_view option : sys::split(options, ',')) {
        if (!option.starts_with("upperdir=") && !option.starts_with("lowerdir")) continue;
        for (const std::string_view folder : sys::split(option.substr(option.find('=') + 1), ':')) {
            std::string path = trace::resolve_path(call.caller, folder, {.own_mounts = true}).path;
            if (area.covers(path)) return path;
        }
    }
    return "";
}

}  // namespace

bool crosses_edge(const PathPattern& area, const Call& call) {
    if (call.syscall->paths[1].path == sys::no_arg || call.targets->size() != 2) return false;
    const Target& from = call.targets->front();
    const Target& to = call.targets->back();
    const auto is_inside = [&](const Target& target) {
        return area.root_of(target.path).value_or(target.path) != target.path;
    };
    const auto has_folder = [](const Target& target) {
        std::error_code error;
        return std::filesystem::is_directory(
            sys::ShortPath(std::filesystem::path(target.path).parent_path()).text(), error);
    };
    // rename compares the two folders before it looks for its source; link looks first.
    const bool needs_source = call.syscall->family != Family::rename;
    if (needs_source && (from.type == Target::Type::missing || to.type != Target::Type::missing)) {
        return false;
    }
    return is_inside(from) != is_inside(to) && has_folder(from) && has_folder(to);
}

int clone_error(const PathPattern& area, const Call& call) {
    if (!trace::is_clone(call) || call.targets->size() != 2) return 0;
    const auto inside = std::ranges::count_if(
        *call.targets, [&](const Target& file) { return area.covers(file.path); });
    if (inside < 2) return inside == 0 ? 0 : EXDEV;
    return has_access(call) ? EOPNOTSUPP : EBADF;
}

void FileSystemEvent::add_to(Plan& plan) const {
    plan.add_calls(trace::syscalls_of({Family::rename}, {"link", "linkat", "mount", "fsconfig"}));
}

Plan FileSystemEvent::lasting_plan_for(trace::Interest interest) {
    Plan plan{.interests = {std::move(interest)}};
    // A clone's source is not where a filter looks for a descriptor, so all clones must stop.
    for (const std::uint64_t request : {FICLONE, FICLONERANGE})
        plan.watches.push_back({SYS_ioctl, {}, {{1, trace::Condition::Test::int_equals, request}}});
    plan.add_calls({SYS_io_submit, SYS_io_getevents, SYS_io_pgetevents});
    return plan;
}

void FileSystemEvent::activate(const Target* place) {
    began_ = active_ = true;
    report_limits();
    context_.host.event_began(context_.fault, place);
}

void FileSystemEvent::note_limits(const Call& call) {
    const PathPattern& area = context_.matcher.path();
    if (!active_ && crossed_.empty() && crosses_edge(area, call)) {
        crossed_ = context_.shown(call.targets->back().path);
    } else if (const std::string layer = overlay_layer_in(area, call); !layer.empty()) {
        layer_ = context_.shown(layer);
    } else {
        return;
    }
    if (began_) report_limits();
}

void FileSystemEvent::report_limits() const {
    if (!crossed_.empty()) {
        context_.host.notice(
            "outside the event, a rename or link to " + crossed_ +
            " was let across the edge of the imitated file system: a real one gives "
            "EXDEV at all times");
    }
    if (layer_.empty()) return;
    context_.host.cannot_imitate(layer_ +
                                 " is a layer of an overlay mount, whose files the event does not "
                                 "reach: give the fault the overlay's own path");
}

}  // namespace faultrun::faults
