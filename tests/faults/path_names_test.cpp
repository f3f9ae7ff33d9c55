// A fault finds a file under any of its names, and no other file.

#include "support.hpp"
#include "support/skip.hpp"

using namespace faultrun::test;

namespace {

std::string fault_at_go(const std::string& event) {
    return "{inject: " + event + ", path: mnt, after: {call: mkdir, path: go}}";
}

const std::string full_out = "{inject: ENOSPC, path: out, times: forever}";

bool can_bind() {
    const Ran trial = Workspace().shell("mkdir a b && unshare -Urm mount --bind a b");
    if (trial.status != 0) skip("this machine cannot make a bind mount: " + trial.err);
    return trial.status == 0;
}

const std::string in_namespace = R"(
import ctypes
libc = ctypes.CDLL(None); user, group = os.getuid(), os.getgid()
assert libc.unshare(0x10020000) == 0
for name, text in (("setgroups", "deny"), ("uid_map", f"0 {user} 1"), ("gid_map", f"0 {group} 1")):
    with open("/proc/self/" + name, "w") as file: file.write(text)
def bind(source, point): os.mkdir(point); assert libc.mount(source, point, None, 4096, None) == 0
)";

}  // namespace

TEST_CASE("names: an event reaches files deeper than PATH_MAX") {
    const auto [event, expected] = GENERATE(table<std::string, std::string>(
        {{"mount-lost", "ENOTCONN;ENOTCONN;"}, {"disk-full", "ENOSPC;ENOSPC;"}}));
    CHECK(script(fault_at_go(event), R"(
top = os.open(".", os.O_PATH); os.chdir("mnt")
for _ in range(45): os.mkdir("d" * 200); os.chdir("d" * 200)
f = create("a"); os.mkdir("go", dir_fd=top)
say(os.write, f, b"x"); say(lambda: os.write(create("b"), b"x"))
)")
              .out == expected);
}

TEST_CASE("names: one that ends as a deleted file's does is a name of its own") {
    CHECK(script(full_out + ", {inject: EIO, path: 'b (deleted)', times: forever}", R"py(
say(os.write, create("out (deleted)"), b"x"); say(os.write, create("b (deleted)"), b"x")
f = create("out"); os.unlink("out"); say(os.write, f, b"x")
)py")
              .out == "1;EIO;ENOSPC;");
}

TEST_CASE("names: an open file is found under a name that it gets by a link") {
    const std::string naming =
        GENERATE("f = create('t'); os.link('t', 'out')",
                 "f = create('t'); os.link('t', 'out'); os.unlink('t')",
                 "f = create('t'); os.link('t', 'u'); os.unlink('t'); os.rename('u', 'out')",
                 "f = os.open('.', os.O_TMPFILE | os.O_RDWR); d = os.open('.', os.O_PATH)\n"
                 "os.link(f'/proc/self/fd/{f}', 'out', dst_dir_fd=d)");
    CHECK(script(full_out, naming + R"(
say(os.write, f, b"x"); os.rename("out", "other"); say(os.write, f, b"x")
)")
              .out == "ENOSPC;1;");
}

TEST_CASE("names: RESOLVE_IN_ROOT starts paths and links at the given folder") {
    CHECK(script(fault_at_go("mount-lost"), R"(
import ctypes, struct
libc = ctypes.CDLL(None, use_errno=True); root = os.open(".", os.O_PATH); os.symlink("/mnt", "link")
def openat2(path):
    how = struct.pack("QQQ", os.O_CREAT | os.O_WRONLY, 0o644, 0x10)
    if libc.syscall(437, root, path, how, ctypes.c_size_t(24)) < 0: raise OSError(ctypes.get_errno(), "")
mark("go")
for path in (b"/mnt/a", b"../../mnt/a", b"link/a", b"/a"): say(openat2, path)
)")
              .out == "ENOTCONN;ENOTCONN;ENOTCONN;None;");
}

TEST_CASE("names: an event reaches through bind mounts in another namespace") {
    if (!can_bind()) return;
    const auto [event, expected] =
        GENERATE(table<std::string, std::string>({{"mount-lost", "ENOTCONN;ENOTCONN;ENOTCONN;1;"},
                                                  {"disk-full", "ENOSPC;ENOSPC;ENOSPC;1;"}}));
    CHECK(script(fault_at_go(event), in_namespace + R"(
os.mkdir("mnt/sub"); os.mkdir("free"); os.symlink("../a view", "free/link")
bind(b"mnt", b"a view"); bind(b"mnt/sub", b"part"); bind(b"free", b"other")
f = create("a view/a"); mark("go"); say(os.write, f, b"x")
for name in ("part/b", "other/link/c", "other/d"): say(lambda: os.write(create(name), b"x"))
)")
              .out == expected);
}

TEST_CASE("names: a bind mount that is used after a remount is owned up to") {
    if (!can_bind()) return;
    CHECK_THAT(script("{inject: mount-lost, path: mnt, after: {call: mkdir, path: go}, until: "
                      "{call: mkdir, path: back}}",
                      in_namespace + R"(
bind(b"mnt", b"view"); mark("go"); say(create, "view/a"); mark("back"); create("view/a")
)")
                   .notes,
               has("through a bind mount"));
}

TEST_CASE("names: an overlay on an event's path is owned up to") {
    if (!can_bind()) return;
    CHECK_THAT(script(fault_at_go("disk-full"), in_namespace + R"(
for name in ("low", "mnt/up", "mnt/work", "view"): os.mkdir(name)
libc.mount(b"none", b"view", b"overlay", 0, b"lowerdir=low,upperdir=mnt/up,workdir=mnt/work"); mark("go")
)")
                   .notes,
               has("mnt/up is a layer of an overlay"));
}
