// `mount-lost`: what a FUSE mount does once its daemon is gone, and after it is mounted again.

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "faults/disk/file_system_event.hpp"
#include "faults/disk/lost_mappings.hpp"
#include "faults/disk/placeholders.hpp"
#include "faults/engine/fault_handler.hpp"
#include "sys/files.hpp"
#include "trace/core/remote.hpp"
#include "trace/decode/paths.hpp"

namespace faultrun::faults {

namespace {

// O_PATH asks nothing of a folder, and the kernel itself refuses to write or create one.
bool opens_to_list(const Call& call) {
    return (trace::open_flags(call) & (O_PATH | O_ACCMODE | O_CREAT | O_TRUNC)) == 0;
}

// The error of a call on the mount point itself, or 0 if the kernel answers it alone.
int error_at_mount_point(const Call& call) {
    const Family family = call.syscall->family;
    if (family == Family::rename) return EBUSY;
    if (call.is("rmdir") || (call.is("unlinkat") && (call.flags() & AT_REMOVEDIR) != 0))
        return EBUSY;
    const std::string_view name = call.syscall->name;
    const bool only_looks = family == Family::mkdir || family == Family::remove ||
                            name.starts_with("readlink") || name.starts_with("symlink") ||
                            name.starts_with("mknod") || skips_server(call) ||
                            (family == Family::open && !opens_to_list(call)) || call.is("truncate");
    return only_looks ? 0 : ENOTCONN;
}

class MountLost final : public FileSystemEvent {
public:
    using FileSystemEvent::FileSystemEvent;

    Plan lasting_plan() const override {
        std::vector<int> syscalls = file_system_calls();
        syscalls.push_back(SYS_getcwd);
        return lasting_plan_for(
            {trace::Interest::Among::paths, std::move(syscalls), [this](const Target& target) {
                 return mount().covers(target.path) || replaced_file(target.path) != nullptr;
             }});
    }

    Plan mapping_plan() const override { return {.watches = {{SYS_mremap}}}; }

    bool counts(const Call& /*call*/, const Target* /*target*/) const override { return !began_; }

    std::optional<Firing> fire(const Call& /*call*/, const Target* /*target*/) override {
        begin();
        return Firing{};
    }

    bool begin() override {
        activate(nullptr);
        mappings_.lose_all();
        return true;
    }

    void finish() override {
        FileSystemEvent::finish();
        mappings_.finish();
    }

    void amend_signal(const Caller& thread, siginfo_t& info) override {
        mappings_.signalled(thread, info);
    }

    // What was open stays dead. Each such descriptor and working directory gets a placeholder,
    // which the kernel then carries through dup, fork, exec and SCM_RIGHTS. Their locks go, too.
    void end() override {
        active_ = false;
        remounted_ = context_.world.now();
        context_.world.pause();
        for (const Caller& process : context_.world.processes()) {
            placeholders_.replace_descriptors(process);
            const std::string cwd = working_directory(process);
            if (!mount().covers(cwd)) continue;
            context_.world.in_process(process.pid,
                                      [this, cwd](auto& remote) { replace_cwd(remote, cwd); });
        }
    }

    Decision govern(const Call& call) override {
        note_limits(call);
        if (!began_ || call.syscall->family == Family::wait) return {};
        if (call.is("getcwd")) return govern_getcwd(call);
        if (call.syscall->number == SYS_mremap) return {.wants_result = true};
        note_contact(call);
        if (AsyncIo::concerns(call)) {
            return aio_.govern(call, [&](const auto& /*request*/, const Target& file) {
                return file.is_file() && is_dead(file.path) ? std::optional<long>(-ENOTCONN)
                                                            : std::nullopt;
            });
        }
        if (maps_lost_file(call)) return {.wants_result = true};
        if (const int error = active_ ? clone_error(mount(), call) : 0; error != 0)
            return {trace::Return{-error}};
        if (!call.is_typical() && call.is("msync")) return {};
        for (const Target& target : *call.targets) {
            if (makes_mount_point(call, target)) {
                failed_ = {call.id, target};
                return {.wants_result = true};
            }
            if (const int error = error_for(call, target); error != 0) {
                failed_ = {call.id, target};
                if (const Target* original = replaced_file(target.path))
                    failed_->second = *original;
                return {trace::Return{-error}};
            }
        }
        return {};
    }

    Amended amend(const Call& call, long result) override {
        if (AsyncIo::concerns(call)) return aio_.amend(call, result);
        if (result >= 0 && maps_lost_file(call)) mappings_.lose(call, result);
        if (result == -EFAULT && call.syscall->number == SYS_mremap) mappings_.remap_failed(call);
        if (!failed_ || failed_->first != call.id) return {result};
        if (call.syscall->family == Family::mkdir && result == 0) result = -EEXIST;
        return {result, &failed_->second, result_of(call, result)};
    }

private:
    const PathPattern& mount() const { return context_.matcher.path(); }

    static std::string working_directory(const Caller& caller) {
        return trace::name_behind(proc::path(caller.tid, "cwd")).text;
    }

    // What was on the old mount in the place of a placeholder that `path` is, or starts from.
    const Target* replaced_file(std::string_view path) const {
        if (const Target* mapped = mappings_.original(path)) return mapped;
        return placeholders_.original(path);
    }

    bool is_dead(std::string_view path) const {
        return (active_ && mount().covers(path)) || replaced_file(path) != nullptr;
    }

    bool maps_lost_file(const Call& call) const {
        return active_ && call.is("mmap") && call.acts_on(Target::Type::regular) &&
               mount().covers(call.target()->path);
    }

    void note_contact(const Call& call) const {
        for (const Target& target : *call.targets) {
            if (!mount().covers(target.path)) continue;
            if (active_) return context_.host.touched(context_.fault);
            if (!target.by_bind_mount) continue;
            context_.host.cannot_imitate(
                "after the remount, the program reached the mount through a bind mount, which "
                "worked: a real one that was made before the loss stays dead");
        }
    }

    // A real mount point exists, even where the scenario did not make the folder. So it is made
    // now, for use after the remount, and the caller hears that it was there.
    bool makes_mount_point(const Call& call, const Target& target) const {
        return active_ && call.syscall->family == Family::mkdir &&
               target.type == Target::Type::missing && mount().names(target.path);
    }

    // A call that `delay` held back over the remount still names what it did when it was made.
    bool was_overtaken(const Call& call, const Target& target) const {
        return call.restarted && remounted_ && call.started < *remounted_ && target.is_file() &&
               mount().covers(target.path);
    }

    int error_for(const Call& call, const Target& target) {
        if (target.fd >= 0 && target.is_file()) {
            if (!is_dead(target.path) && !was_overtaken(call, target)) return 0;
            return placeholders_.reaches_server(call, target) ? ENOTCONN : 0;
        }
        // An open FIFO lives on without the daemon; a socket's path is what connect or bind names.
        if (target.fd >= 0 && target.type != Target::Type::socket) return 0;
        if (std::ranges::any_of(target.via, [&](const auto& path) { return is_dead(path); })) {
            return ENOTCONN;
        }
        if (!is_dead(target.path) && !was_overtaken(call, target)) return 0;
        const bool is_mount_point =
            target.type == Target::Type::directory && mount().root_of(target.path) == target.path;
        return is_mount_point ? error_at_mount_point(call) : ENOTCONN;
    }

    Decision govern_getcwd(const Call& call) const {
        if (replaced_file(working_directory(call.caller)) == nullptr) return {};
        const std::string text("(unreachable)/", sizeof "(unreachable)/");
        if (call.args[1] < text.size()) return {trace::Return{-ERANGE}};
        trace::poke_bytes(call.caller.tid, call.args[0], text);
        return {trace::Return{static_cast<long>(text.size())}};
    }

    // The process is left in a folder that no longer exists.
    void replace_cwd(Remote& remote, const std::string& cwd) {
        const sys::TempFolder folder(std::filesystem::temp_directory_path(), "faultrun-lost-");
        ::chmod(folder.path().c_str(), 0755);
        remote.call(SYS_chdir, remote.put_string(folder.path().native()));
        placeholders_.add(folder.path(), {.type = Target::Type::directory, .path = cwd});
    }

    std::optional<Time> remounted_;
    LostMappings mappings_{context_};
    Placeholders placeholders_{context_};
    std::optional<std::pair<std::uint64_t, Target>> failed_;
};

}  // namespace

std::unique_ptr<FaultHandler> make(const model::MountLost& /*spec*/, const Context& context) {
    return std::make_unique<MountLost>(context);
}

}  // namespace faultrun::faults
