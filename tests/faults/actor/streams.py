"""Steps on a pipe or connection, whose near end is descriptor 100 and whose far end a peer holds."""

import _socket as net
import fcntl
import os
import select
import struct
import termios

from steps import (
    Thread,
    outcome,
    passed,
    place,
    receive_descriptor,
    say,
    send_descriptor,
    wait_until,
    with_pipe,
    write_after_exec,
)

SLOTS = range(100, 103)
ALL = select.POLLIN | select.POLLOUT | select.POLLRDHUP


def accept(listener):
    return net.socket(fileno=listener._accept()[0])


def queued(fd, request=termios.FIONREAD):
    return struct.unpack("i", fcntl.ioctl(fd, request, b"1234"))[0]


def start_peer():
    listener = net.socket(net.AF_UNIX)
    listener.bind("control")
    listener.listen()
    if os.fork() != 0:
        return
    control = accept(listener)
    fd = receive_descriptor(control)
    while order := control.recv(1):
        if order == b"s":
            outcome(lambda: os.write(fd, b"0123456789"))
        elif order == b"d":
            while queued(fd):
                os.read(fd, 65536)
        elif order == b"r":
            far = net.socket(fileno=fd)
            far.setsockopt(net.SOL_SOCKET, net.SO_LINGER, struct.pack("ii", 1, 0))
            far.close()
        elif order == b"c":
            os.close(fd)
        elif order == b"w":
            wait_until(lambda: queued(fd, termios.TIOCOUTQ) == 0)
        elif order == b"q":
            control.send(b"%9d" % queued(fd))
        control.send(b".")
    os._exit(0)


def poll(fd, events, timeout):
    poller = select.poll()
    poller.register(fd, events)
    return [found for _, found in poller.poll(timeout)]


def woken_by(events):
    """A real peer's end wakes a waiter a moment before it frees the buffer, so POLLOUT is a race."""
    return [found & ~select.POLLOUT for found in events]


def select_one(fd, sets, timeout):
    return [len(it) for it in select.select(*([fd] * (s in sets) for s in "rwx"), timeout)]


def can_bind_ipv6():
    return outcome(lambda: net.socket(net.AF_INET6).bind(("::1", 0))) == "None"


class Stream:
    in_place = ("dup", "pass")
    can_fill = True
    waits = ("none", "call", "large", "poll", "timed poll", "select", "epoll", "edge")

    def __init__(self, real, dice):
        self.real, self.dice, self.begun = real, dice, False
        if not os.path.exists("control"):
            start_peer()
        self.control = net.socket(net.AF_UNIX)
        self.control.connect("control")
        near, far = self.make_ends()
        send_descriptor(self.control, far)
        os.close(far)
        self.order(b".")
        place(near, 100)
        os.set_blocking(100, False)
        for slot in SLOTS[1:]:
            os.dup2(100, slot)
        self.epoll = select.epoll()
        self.epoll.register(101, ALL)
        self.source = os.memfd_create("source")
        os.write(self.source, b"s" * 100)
        say(dice.notes)

    def order(self, letter):
        self.control.send(letter)
        answer = self.control.recv(9) if letter == b"q" else None
        self.control.recv(1)
        return answer

    def block_a_thread(self):
        d = self.dice
        writes = self.can_fill and d.pick([False, True], "writer")
        events = select.POLLOUT if writes else select.POLLIN
        how = d.pick(self.waits, "in")
        if writes:
            self.fill()
        elif self.reads and how != "none":
            outcome(lambda: os.read(100, 65536))
        epoll = select.epoll()
        epoll.register(100, events | (select.EPOLLET if how == "edge" else 0))
        if how == "edge":
            epoll.poll(0)
        calls = {
            "none": lambda: None,
            "call": lambda: os.write(100, b"x" * 4096) if writes else os.read(100, 10),
            "large": lambda: os.writev(100, [b"x" * 70000]) if writes else os.read(100, 70000),
            "poll": lambda: woken_by(poll(100, events, None)),
            "timed poll": lambda: woken_by(poll(100, events, 60000)),
            "select": lambda: select_one(100, "w" if writes else "r", None),
        }
        os.set_blocking(100, True)
        thread = Thread(calls.get(how, lambda: woken_by(it for _, it in epoll.poll())))
        thread.await_sleep()
        return thread

    def fill(self):
        while outcome(lambda: os.write(100, b"x" * 4096)).isdigit():
            pass

    def begin(self, mark):
        thread = self.block_a_thread()
        mark()
        if self.real:
            self.order(self.ending)
        say(f"blocked = {thread.result()}  {self.dice.notes}")
        self.begun = True
        wait_until(lambda: poll(100, select.POLLRDHUP, 0))
        for slot in SLOTS:
            os.set_blocking(slot, False)

    def end(self, mark):
        pass

    def settle(self):
        pass

    def leave(self):
        self.control.close()

    def steps(self, d):
        def fd():
            return d.pick(SLOTS, "fd")

        def size():
            return d.pick([0, 1, 7, 50], "size")

        def events():
            return d.pick([0, select.POLLIN, select.POLLOUT, ALL], "events")

        self.fd, self.size = fd, size
        return [
            ("dup", lambda: place(os.dup(fd()), 102)),
            ("pass", lambda: place(passed(fd()), 102)),
            ("exec", lambda: write_after_exec(fd())),
            ("write", lambda: os.write(fd(), b"x" * size())),
            ("writev", lambda: os.writev(fd(), [b"x" * size(), b"y" * size()])),
            ("pwrite", lambda: os.pwrite(fd(), b"x", 0)),
            ("sendfile", lambda: os.sendfile(fd(), self.source, 0, size())),
            ("splice in", lambda: with_pipe(b"z" * 9, lambda r, _: os.splice(r, fd(), size()))),
            ("read", lambda: os.read(fd(), size())),
            ("poll", lambda: poll(fd(), events(), 0)),
            ("select", lambda: select_one(fd(), d.pick(["r", "w", "x", "rwx"], "sets"), 0)),
            ("epoll", lambda: [found for _, found in self.epoll.poll(0)]),
            ("queued", lambda: queued(fd())),
        ]


class Pipe(Stream):
    ending, reads = b"c", False

    def __init__(self, _event, real, dice):
        super().__init__(real, dice)

    def make_ends(self):
        if self.dice.pick(["pipe", "fifo"], "kind") == "pipe":
            return os.pipe()[::-1]
        os.mkfifo("fifo")
        far = os.open("fifo", os.O_RDONLY | os.O_NONBLOCK)
        return os.open("fifo", os.O_WRONLY), far

    def steps(self, d):
        drain = [("drain", lambda: self.order(b"d"))]
        return super().steps(d) + ([] if self.begun else drain * 3)


class Connection(Stream):
    reads = True

    def __init__(self, event, real, dice):
        self.reset = event == "peer-reset"
        self.ending = b"r" if self.reset else b"c"
        # A peer that closes with data unread resets.
        self.can_fill = self.reset
        super().__init__(real, dice)
        os.write(100, b"unread")

    def make_ends(self):
        places = [(net.AF_UNIX, "socket"), (net.AF_INET, ("127.0.0.1", 0))]
        places += [(net.AF_INET6, ("::1", 0))] if can_bind_ipv6() else []
        family, address = self.dice.pick(places, "at")
        self.tcp = family != net.AF_UNIX
        listener, client = net.socket(family), net.socket(family)
        for socket in (listener, client) if self.tcp else ():
            socket.setsockopt(net.IPPROTO_TCP, net.TCP_NODELAY, 1)
            socket.setsockopt(net.SOL_SOCKET, net.SO_SNDBUF, 16384)
            socket.setsockopt(net.SOL_SOCKET, net.SO_RCVBUF, 16384)
        listener.bind(address)
        listener.listen()
        client.connect(listener.getsockname())
        ends = [client, accept(listener)][:: self.dice.pick([1, -1], "side")]
        self.names = (ends[0].getsockname(), ends[0].getpeername())
        return [end.detach() for end in ends]

    def fill(self):
        super().fill()
        # A late acknowledgement makes room again, until the peer's window is shut.
        while self.tcp and not (poll(100, 0, 60) or self.is_stuck()):
            super().fill()

    def is_stuck(self):
        unsent = queued(100, 0x894B)  # SIOCOUTQNSD
        return unsent == queued(100, termios.TIOCOUTQ) and outcome(self.write_one) == "EAGAIN"

    def write_one(self):
        return os.write(100, b"x")

    def begin(self, mark):
        if not self.reset:
            self.order(b"d")
        super().begin(mark)

    def settle(self):
        # What is sent to a peer that has closed brings a reset back.
        if self.tcp and self.begun:
            wait_until(lambda: poll(100, 0, 0) or queued(100, termios.TIOCOUTQ) == 0)

    def steps(self, d):
        steps = super().steps(d)
        fd, size = self.fd, self.size

        def on_socket(call):
            socket = net.socket(fileno=fd())
            try:
                return call(socket)
            finally:
                socket.detach()

        def send_flags():
            return d.pick([0, net.MSG_NOSIGNAL, net.MSG_DONTWAIT], "flags")

        def receive_flags():
            return d.pick([0, net.MSG_PEEK, net.MSG_WAITALL], "flags")

        calls = [
            ("send", lambda s: s.send(b"x" * size(), send_flags())),
            ("sendmsg", lambda s: s.sendmsg([b"x" * size()], [], send_flags())),
            ("recv", lambda s: s.recv(size(), receive_flags())),
            ("recvmsg", lambda s: s.recvmsg(size(), 0, receive_flags())[0]),
            ("error", lambda s: s.getsockopt(net.SOL_SOCKET, net.SO_ERROR)),
            ("own name", lambda s: s.getsockname() == self.names[0]),
            ("peer name", lambda s: s.getpeername() == self.names[1]),
        ]
        if self.begun:
            calls.append(("shutdown", lambda s: s.shutdown(d.pick([0, 1, 2], "how"))))
            splice = ("splice out", lambda: with_pipe(b"", lambda _, w: os.splice(fd(), w, size())))
            steps.append(splice)
        else:
            steps += [("peer sends", lambda: self.order(b"s"))] * 6
        return steps + [(name, lambda call=call: on_socket(call)) for name, call in calls]
