"""Steps on a connection whose peer is silent, down or slow, or loses a reply."""

import _socket as net
import os
import select
import struct
import subprocess
import termios

from steps import outcome, say, wait_until
from streams import SLOTS, Connection, accept, can_bind_ipv6, poll, queued

PORT = 7000  # The test gives the actor a network of its own.


def is_sent(fd):
    return queued(fd, termios.TIOCOUTQ) == 0


def tcp_info(fd):
    socket = net.socket(fileno=fd)
    try:
        return socket.getsockopt(net.IPPROTO_TCP, net.TCP_INFO, 256)
    finally:
        socket.detach()


def stop_blocking():
    for slot in SLOTS:
        os.set_blocking(slot, False)


class Outage(Connection):
    """The peer is at PORT, whichever side connected, and takes new connections there too."""

    def make_ends(self):
        places = [(net.AF_INET, "127.0.0.1")] + [(net.AF_INET6, "::1")] * can_bind_ipv6()
        self.family, self.host = self.dice.pick(places, "at")
        self.tcp = True
        listener, client = self.new_socket(), self.new_socket()
        near_accepts = self.dice.pick([False, True], "accepts")
        listener.bind((self.host, 0 if near_accepts else PORT))
        client.bind((self.host, PORT if near_accepts else 0))
        listener.listen()
        client.connect(listener.getsockname())
        ends = [client, accept(listener)][:: -1 if near_accepts else 1]
        listener.close()
        self.listen()
        self.names = (ends[0].getsockname(), ends[0].getpeername())
        return [end.detach() for end in ends]

    def new_socket(self):
        socket = net.socket(self.family)
        socket.setsockopt(net.SOL_SOCKET, net.SO_REUSEADDR, 1)
        socket.setsockopt(net.IPPROTO_TCP, net.TCP_NODELAY, 1)
        socket.setsockopt(net.SOL_SOCKET, net.SO_SNDBUF, 16384)
        socket.setsockopt(net.SOL_SOCKET, net.SO_RCVBUF, 16384)
        return socket

    def listen(self):
        self.listener = self.new_socket()
        self.listener.bind((self.host, PORT))
        self.listener.listen(128)

    def dial(self, blocks, is_answered):
        socket = self.new_socket()
        socket.setblocking(blocks)
        patience = struct.pack("ll", 30, 0) if is_answered else struct.pack("ll", 0, 20000)
        socket.setsockopt(net.SOL_SOCKET, net.SO_SNDTIMEO, patience)
        started = outcome(lambda: socket.connect((self.host, PORT)))
        events = poll(socket.fileno(), select.POLLOUT, 30000 if is_answered else 0)
        error = socket.getsockopt(net.SOL_SOCKET, net.SO_ERROR)
        socket.close()
        return started, events, error

    def dial_steps(self, d, is_answered):
        return [("dial", lambda: self.dial(d.pick([False, True], "blocks"), is_answered))] * 2


class Down(Outage):
    def __init__(self, _event, real, dice):
        super().__init__("peer-reset", real, dice)

    def begin(self, mark):
        if self.real:
            self.listener.close()
        super().begin(mark)

    def end(self, mark):
        mark()
        if self.real:
            self.listen()

    def steps(self, d):
        return super().steps(d) + self.dial_steps(d, True)


class Silent(Outage):
    # The steps go on meanwhile, and need the descriptor not to block.
    waits = ("none", "poll", "timed poll", "select", "epoll", "edge")

    def __init__(self, event, real, dice):
        self.both_ways, self.is_silent = event == "peer-silent", False
        super().__init__("peer-closed", real, dice)
        self.settle()

    def begin(self, mark):
        self.thread = self.block_a_thread()
        stop_blocking()
        mark()
        self.is_silent = True
        if self.real:
            rules = "add table inet t\nadd chain inet t c { type filter hook input priority 0; }\n"
            for side in ("sport", "dport")[: 1 + self.both_ways]:
                rules += f"add rule inet t c tcp {side} {PORT} drop\n"
            subprocess.run(["nft", "-f", "-"], input=rules.encode(), check=True)
        self.order(b"s")

    def end(self, mark):
        self.thread.await_sleep()
        say(f"blocked = {self.thread.text}  {self.dice.notes}")
        mark()
        self.is_silent = False
        if self.real:
            subprocess.run(["nft", "delete table inet t"], check=True)
        self.settle()
        say(f"woken = {self.thread.result()}")

    def settle(self):
        if not self.is_silent:
            wait_until(lambda: is_sent(100))
            self.order(b"w")

    def steps(self, d):
        steps = super().steps(d) + self.dial_steps(d, not self.is_silent)
        # How much arrives without an acknowledgement depends on the time.
        if self.both_ways or not self.is_silent:
            steps += [("peer has", lambda: self.order(b"q"))] * 2
        return steps


class Slow(Connection):
    """The peer really sends and ends, with and without the fault. Each step waits for that."""

    def __init__(self, _event, _real, dice):
        super().__init__(dice.pick(["peer-reset", "peer-closed"], "end"), True, dice)
        # The relay takes what a blocked writer has, and passes on a Unix reset as a close.
        self.can_fill = False
        if not self.tcp:
            self.reset, self.ending = False, b"c"

    def begin(self, mark):
        super().begin(mark)
        self.sent = self.bytes_sent()

    def bytes_sent(self):
        return tcp_info(100)[200:208] if self.tcp else None

    def settle(self):
        if self.begun and (not self.tcp or self.bytes_sent() != self.sent):
            wait_until(lambda: poll(100, 0, 0))


class LostReply(Connection):
    def __init__(self, _event, real, dice):
        super().__init__("peer-reset", real, dice)

    def begin(self, mark):
        outcome(lambda: os.read(100, 65536))
        blocks = self.dice.pick([False, True], "blocks")
        self.can_fill, self.waits = False, ("call", "large") if blocks else ("none",)
        thread = self.block_a_thread()
        mark()
        self.order(b"r" if self.real else b"s")
        poll(100, select.POLLIN, None)
        say(f"reply = {thread.result() if blocks else outcome(lambda: os.read(100, 10))}")
        self.begun = True
        stop_blocking()


KINDS = {
    "peer-silent": Silent,
    "peer-silent-in": Silent,
    "peer-down": Down,
    "peer-slow": Slow,
    "lost-reply": LostReply,
}
