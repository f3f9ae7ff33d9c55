// Mappings, AIO and clones under an event. Each expected text is checked against the real event
// too.

#include <unistd.h>

#include "support.hpp"
#include "support/skip.hpp"

using namespace faultrun::test;

namespace {

const std::string real_disk = R"sh(
mount -t tmpfs -o size=1m,huge=never none mnt || exit 77
indirect-io "$1" 'fallocate -l $(($(stat -f -c "%a * %S" mnt) - 8192)) mnt/ballast' 'rm mnt/ballast'
)sh";

const std::string real_mount = R"sh(
mkdir backing
export attach='bindfs --no-allow-other -o attr_timeout=0,entry_timeout=0 backing mnt'
$attach -f & daemon=$!
until mountpoint -q mnt; do kill -0 $daemon || exit 77; sleep 0.01; done
indirect-io "$1" "kill -KILL $daemon; while stat -f mnt; do :; done >/dev/null 2>&1" \
    'umount -l mnt && cp backing/* mnt'
)sh";

void check(const std::string& event, const std::string& part, const std::string& expected) {
    if (::sysconf(_SC_PAGESIZE) != 4096) return skip("the pages of this machine are not of 4 KiB");
    const bool is_disk = event == "disk-full";
    const Ran injected = Workspace().shell("mkdir mnt; faultrun --inject '" + event +
                                           (is_disk ? " bytes=8KiB" : "") +
                                           " path=mnt after.call=mkdir after.path=go "
                                           "until.call=mkdir until.path=back' -- indirect-io " +
                                           part + " 'mkdir go' 'mkdir back'");
    INFO(injected.err);
    CHECK(injected.out == expected);
    CHECK(injected.status == 0);

    const Workspace folder;
    folder.write("real.sh", "mkdir mnt; : >mounting" + (is_disk ? real_disk : real_mount));
    const Ran real =
        folder.shell("unshare $([ \"$(id -u)\" = 0 ] && echo -m || echo -Urm) sh real.sh " + part);
    if (real.status == 77 || !exists(folder.path() / "mounting"))
        return skip("this machine cannot cause a real " + event + ": " + real.err);
    INFO(real.err);
    CHECK(real.out == expected);
}

const std::string at_go = "path: mnt, after: {call: mkdir, path: go}}";

}  // namespace

TEST_CASE("mapped holes take pages of a full disk, or raise SIGBUS") {
    check("disk-full", "full-mappings",
          "data ok;first ok;second 4096;old BUS;new BUS;deleted data ok;deleted hole BUS;"
          "child data ok;child hole BUS;buffer EFAULT;write ENOSPC;read-only SEGV;writable BUS;"
          "grown BUS;freed ok;punched BUS;after ok;own guard SEGV;buffer 1;");
}

TEST_CASE("mapped pages of a lost mount raise SIGBUS, or lose their stores") {
    check("mount-lost", "lost-mappings",
          "cached ok;child cached ok;sees z;uncached BUS;child uncached BUS;copied ok;private BUS;"
          "new BUS;buffer EFAULT;msync ENOTCONN;async 0;private 0;after BUS;msync ENOTCONN;"
          "file has x;");
}

TEST_CASE("AIO requests complete with the errors of a full disk") {
    check("disk-full", "aio",
          "read 10;write 4096;vector 4096;thread ENOSPC;ring ENOSPC;empty 0;sync 0;outside "
          "1;after 1;");
}

TEST_CASE("AIO requests complete with the errors of a lost mount") {
    check("mount-lost", "aio",
          "read ENOTCONN;write ENOTCONN;vector ENOTCONN;thread ENOTCONN;ring ENOTCONN;empty 0;"
          "sync ENOTCONN;outside 1;after ENOTCONN;");
}

TEST_CASE("clones do not get round an event") {
    check(GENERATE("disk-full", "mount-lost"), "clones",
          "inside EOPNOTSUPP;in EXDEV;out EXDEV;range EXDEV;");
}

TEST_CASE("mapped stores of several threads fill a large disk to the last page") {
    CHECK(script("{inject: disk-full, bytes: 8MiB, " + at_go, R"(
import ctypes, mmap
mark("go"); f = create("mnt/a"); os.ftruncate(f, 64 << 20); m = mmap.mmap(f, 0)
start = ctypes.addressof(ctypes.c_char.from_buffer(m))
threads = [threading.Thread(target=ctypes.memset, args=(start, 1, 8 << 20)) for _ in range(4)]
[t.start() for t in threads]; [t.join() for t in threads]
say(lambda: os.statvfs("mnt").f_bfree); say(os.write, create("mnt/b"), b"x"); m[8 << 20] = 1
)")
              .out == "0;ENOSPC;");
}

TEST_CASE("mapped pages that were granted ahead and never used stay free") {
    CHECK(script("{inject: disk-full, bytes: 8MiB, " + at_go, R"(
import mmap
mark("go"); f = create("mnt/a"); os.ftruncate(f, 64 << 20); m = mmap.mmap(f, 0)
m.madvise(mmap.MADV_RANDOM)
for i in range(32): m[i << 21] = 1
say(lambda: os.statvfs("mnt").f_bfree)
)")
              .out == "2016;");
}

TEST_CASE("an event tests something only if a call or a store meets it") {
    const auto [event, code, verdict] = GENERATE(table<std::string, std::string, std::string>({
        {"mount-lost", "pass", "inconclusive"},
        {"mount-lost", "m[0] = 2", "pass"},
        {"mount-lost", "os.path.exists('mnt/b')", "pass"},
        {"disk-full", "open('b', 'w')", "inconclusive"},
        {"disk-full", "os.pwrite(f, b'x', 0)", "pass"},
        {"disk-full, bytes: 4096", "m[1 << 22] = 2", "pass"},
    }));
    const Workspace folder;
    folder.write("t.py",
                 "import mmap, os\nf = os.open('mnt/a', os.O_RDWR | os.O_CREAT)\n"
                 "os.ftruncate(f, 1 << 23); m = mmap.mmap(f, 0); m[0] = 1; os.mkdir('go')\n" +
                     code + "\nos._exit(0)\n");
    const Ran ran = folder.scenario("run: " PYTHON
                                    " t.py\nfiles: t.py\nsetup: mkdir mnt\nbaseline: false\n"
                                    "expect: {outcome: survived}\nfaults: [{inject: " +
                                    event + ", " + at_go + "]\n");
    INFO(event << ": " << code << '\n' << ran.out << ran.err);
    CHECK(ran.run().at("verdict") == verdict);
}

TEST_CASE("mapped shared memory on a disk with no timing kills a worker, and the run replays") {
    const Workspace folder;
    folder.write("t.py", R"(import mmap, os
def batch():
    f = os.open("shm/a", os.O_RDWR | os.O_CREAT); os.unlink("shm/a"); os.ftruncate(f, 4096)
    mmap.mmap(f, 0).write(b"x"); os.close(f)
if os.fork() == 0:
    for _ in range(70): batch()
    print("reused", flush=True)
    f = os.open("shm/b", os.O_RDWR | os.O_CREAT); os.write(f, b"x"); batch()
print(os.wait()[1] & 127)
)");
    const Ran ran = folder.scenario("run: " PYTHON
                                    " t.py\nfiles: t.py\nsetup: mkdir shm\nbaseline: false\n"
                                    "faults: [{inject: disk-full, path: shm, bytes: 4KiB}]\n");
    const auto report = ran.run().at("report").get<std::string>();
    CHECK(folder.read(report + "/stdout.txt") == "reused\n7\n");
    const Ran again = folder.shell("faultrun replay " + report + " --out again");
    INFO(again.out << again.err);
    CHECK_THAT(again.out + again.err, has("page fault") && has("shm/a"));
}

TEST_CASE("mapped pages that the program protects after the event stay protected") {
    const Script result =
        script("{inject: disk-full, until: {call: mkdir, path: back}, " + at_go, R"(
import ctypes, mmap
f = create("mnt/a"); os.ftruncate(f, 1); m = mmap.mmap(f, 0); mark("go"); mark("back"); m[0] = 1
ctypes.CDLL(None).mprotect(ctypes.byref(ctypes.c_char.from_buffer(m)), 1, 0); m[0] = 2
)");
    CHECK_THAT(result.exit, has("SIGSEGV"));
}
