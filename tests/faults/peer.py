"""Run, it echoes on TCP and UDP at $PORT, and on ./peer.sock. Imported, it helps its clients.

A line that is sent to $CONTROL is answered once the peer's log has that line. The log has what each
connection sent, and then "closed" or "reset". The line "log" gets the whole log.
"""

import errno
import os
import select
import socket
import threading
import time
from pathlib import Path

PORT, CONTROL, OWN = (int(os.environ[name]) for name in ("PORT", "CONTROL", "OWN"))
PEER = ("127.0.0.1", PORT)


def say(call, *arguments):
    try:
        result = call(*arguments)
    except OSError as error:
        result = errno.errorcode.get(error.errno, "timed out")
    os.write(1, f"{result};".encode())


def mark(name):
    os.mkdir(name)


def dial(kind="tcp"):
    if kind == "tcp":
        return socket.create_connection(PEER)
    family = socket.AF_UNIX if kind == "unix" else socket.AF_INET
    client = socket.socket(family, socket.SOCK_DGRAM if kind == "udp" else socket.SOCK_STREAM)
    client.connect("peer.sock" if kind == "unix" else PEER)
    return client


def readable(source, seconds=0.1):
    return bool(select.select([source], [], [], seconds)[0])


def logged(line):
    with socket.create_connection(("127.0.0.1", CONTROL)) as control:
        control.sendall(line.encode())
        return control.recv(4096).decode()


def timed(call, *arguments):
    began = time.monotonic()
    call(*arguments)
    return time.monotonic() - began


def in_thread(call, *arguments):
    thread = threading.Thread(target=call, args=arguments, daemon=True)
    thread.start()
    return thread


def await_sleep(thread, source):
    """Until the thread sleeps in a call on that socket."""
    path = f"/proc/self/task/{thread.native_id}/syscall"
    while Path(path).read_text().split()[1:2] != [hex(source.fileno())]:
        time.sleep(0.001)


def serve():
    log, changed = [], threading.Condition()

    def note(line):
        with changed:
            log.append(line)
            changed.notify_all()

    def echo(client):
        try:
            while (message := socket.recv_fds(client, 65536, 1))[0]:
                try:
                    if message[1]:
                        socket.send_fds(client, [message[0]], message[1])
                    else:
                        client.sendall(message[0])
                finally:
                    note(message[0][:20].decode())
            note("closed")
        except OSError:
            note("reset")
        client.close()

    def answer(client):
        line = client.recv(100).decode()
        with changed:
            found = line == "log" or changed.wait_for(lambda: line in log, 20)
            client.sendall(str(log if line == "log" else found).encode())

    def accept(listener, handle):
        while True:
            in_thread(handle, listener.accept()[0])

    in_thread(accept, socket.create_server(PEER), echo)
    in_thread(accept, socket.create_server("peer.sock", family=socket.AF_UNIX), echo)
    in_thread(accept, socket.create_server(("127.0.0.1", CONTROL)), answer)
    datagrams = socket.socket(type=socket.SOCK_DGRAM)
    datagrams.bind(PEER)
    print("ready", flush=True)
    while True:
        data, sender = datagrams.recvfrom(4096)
        note(data.decode())
        datagrams.sendto(data, sender)


if __name__ == "__main__":
    serve()
