"""What the steps of every event have in common."""

import _socket
import _thread
import errno
import os
import signal
import sys
import time


class Dice:
    """Turns one number into a series of choices, and keeps a note of them."""

    def __init__(self, number):
        self.state = int(number)
        self.notes = ""

    def pick(self, choices, name=None):
        self.state = (self.state * 6364136223846793005 + 1442695040888963407) % 2**64
        choice = choices[(self.state >> 33) % len(choices)]
        if name:
            self.notes += f" {name}={choice}"
        return choice


def say(line):
    os.write(1, line.encode() + b"\n")


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.001)


def outcome(call):
    try:
        text = str(call())
    except OSError as error:
        text = errno.errorcode[error.errno]
    return text + (" SIGPIPE" if signal.sigtimedwait([signal.SIGPIPE], 0) else "")


class Thread:
    def __init__(self, call):
        self.tid, self.text, self.running = None, "still blocked", _thread.allocate_lock()
        self.running.acquire()
        _thread.start_new_thread(self.run, (call,))

    def run(self, call):
        self.tid = _thread.get_native_id()
        self.text = outcome(call)
        self.running.release()

    def await_sleep(self):
        """A wait for the interpreter's lock does not outlast a nap of the only other thread."""

        def look():
            try:
                with open(f"/proc/self/task/{self.tid}/status") as file:
                    return [line for line in file if line.startswith(("State", "voluntary"))]
            except OSError:
                return [""]

        def is_asleep():
            first = look()
            time.sleep(0.01)
            return "sleeping" in first[0] and look() == first

        wait_until(lambda: not self.running.locked() or is_asleep())

    def result(self):
        self.running.acquire(timeout=20)
        return self.text


def in_child(call):
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        os.write(writer, outcome(call).encode())
        os._exit(0)
    os.close(writer)
    text = os.read(reader, 4096).decode()
    os.close(reader)
    os.waitpid(child, 0)
    return text


def attempt(call, dice, in_place):
    way = dice.pick(["main"] * 6 + ["thread"] + ([] if in_place else ["child"]), "in")
    if way == "thread":
        return Thread(call).result()
    return in_child(call) if way == "child" else outcome(call)


def send_descriptor(socket, fd):
    rights = (_socket.SOL_SOCKET, _socket.SCM_RIGHTS, fd.to_bytes(4, sys.byteorder))
    socket.sendmsg([b"f"], [rights])


def receive_descriptor(socket):
    return int.from_bytes(socket.recvmsg(1, 64)[1][0][2], sys.byteorder)


def passed(fd):
    sender, receiver = _socket.socketpair()
    send_descriptor(sender, fd)
    return receive_descriptor(receiver)


def write_after_exec(fd):
    actions = [(os.POSIX_SPAWN_DUP2, fd, 1), (os.POSIX_SPAWN_OPEN, 2, "/dev/null", os.O_WRONLY, 0)]
    child = os.posix_spawn("/bin/echo", ["echo"], {}, file_actions=actions, setsigmask=[])
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def with_pipe(data, call):
    reader, writer = os.pipe()
    try:
        os.write(writer, data)
        return call(reader, writer)
    finally:
        os.close(reader)
        os.close(writer)


def place(fd, slot):
    os.dup2(fd, slot)
    os.close(fd)
