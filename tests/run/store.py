"""A server that stores lines in a file, and its clients.

store.py serve PORT [HABIT...]    the habits are the bugs and quirks that tests need
store.py put PORT COUNT           prints each line that was acknowledged
store.py has PORT                 succeeds if the server has every line of the input
"""

import io
import os
import signal
import socket
import sys
import time


def fail_write(habits):
    if "wedges" in habits:
        signal.pause()
    while "spins" in habits:
        pass
    if "crashes" in habits:
        raise RuntimeError("cannot store")


def drain_slowly(*_):
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    open("draining", "w").close()
    time.sleep(0.5)
    sys.exit(0)


def serve(port, habits):
    if "ignores-stop" in habits:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if "drains" in habits:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    if "drains-slowly" in habits:
        signal.signal(signal.SIGTERM, drain_slowly)
    if "locks" in habits:
        os.close(os.open("lock", os.O_CREAT | os.O_EXCL))
    if "daemonises" in habits and os.fork() != 0:
        return
    data = io.FileIO("data", "a+")
    data.seek(0)
    lines = data.read().splitlines(keepends=True)
    listener = socket.create_server(("127.0.0.1", port))
    print("listening", flush=True)
    while True:
        with listener.accept()[0] as client:
            line = client.recv(100)
            if line == b"?":
                client.sendall(b"".join(lines))
                continue
            try:
                if "forgets" not in habits:
                    data.write(line)
                lines.append(line)
                client.sendall(b"ok")
            except OSError:
                fail_write(habits)


def ask(port, request):
    try:
        with socket.create_connection(("127.0.0.1", port)) as server:
            server.sendall(request)
            return server.makefile("rb").read()
    except OSError as error:
        sys.exit(f"no answer: {error.strerror}")


command, port, *rest = sys.argv[1:]
if command == "serve":
    serve(int(port), rest)
elif command == "put":
    for number in range(1, int(rest[0]) + 1):
        if ask(int(port), b"line %d\n" % number) != b"ok":
            sys.exit("refused")
        print("line", number, flush=True)
else:
    lost = set(sys.stdin.buffer) - set(ask(int(port), b"?").splitlines(keepends=True))
    sys.exit(f"{len(lost)} lost" if lost else 0)
