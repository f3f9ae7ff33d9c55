"""Reaches writes in many ways. Each mark holds the stack as Python itself sees it."""

import ctypes
import os
import sys
import threading


def own_stack():
    frame = sys._getframe(1)
    text = "MARK"
    while frame:
        text += f"{frame.f_code.co_filename}:{frame.f_lineno} {frame.f_code.co_name}\n"
        frame = frame.f_back
    return text.encode(errors="surrogateescape")


def mark():
    os.write(1, own_stack())


def in_thread(function):
    thread = threading.Thread(target=function)
    thread.start()
    thread.join()


def shapes():
    import asyncio

    def generator():
        yield mark()

    async def coroutine():
        await asyncio.sleep(0)
        mark()

    class Record:
        def __init__(self):
            mark()

    list(generator())
    asyncio.run(coroutine())
    sorted([1], key=lambda _: mark())
    # Often enough for the interpreter to specialise the call.
    for _ in range(40):
        Record()
    try:
        raise ValueError
    except ValueError:
        mark()
    ctypes.CFUNCTYPE(None)(mark)()
    in_thread(mark)
    # Each width of string, an undecodable file name, and lines that jump far both ways.
    for name, file in [("é", "é.py"), ("書く", "書.py"), ("f", "\U0001f40d\udcff.py")]:
        gap = "\n" * 5000
        source = f"def {name}(a):{gap} return max({gap}[0],{gap}key=a)\n{name}(lambda _: mark())"
        exec(compile(source, file, "exec"), {"mark": mark})  # noqa: S102


def forks():
    def fork():
        child = os.fork()
        if child == 0:
            mark()
            in_thread(mark)
            os._exit(0)
        os.waitpid(child, 0)
        mark()

    in_thread(fork)


def churn():
    """Threads start and end while the marking one is stopped."""
    done = threading.Event()

    def spawn():
        while not done.is_set():
            in_thread(int)

    for _ in range(3):
        threading.Thread(target=spawn).start()
    mark()
    done.set()


def deep(depth=800):
    return deep(depth - 1) if depth else mark()


def standard_library():
    import logging

    logging.basicConfig(stream=sys.stdout, format="MARK%(message)s")
    logging.getLogger("test").error("")


def spawned():
    import multiprocessing

    worker = multiprocessing.get_context("spawn").Process(target=os.write, args=(1, b"MARK"))
    worker.start()
    worker.join()


def damaged():
    """Makes the caller's code object claim to be of no type."""

    def victim():
        ctypes.c_void_p.from_address(id(victim.__code__) + object.__basicsize__ - 8).value = 1
        last()

    def last():
        os.write(1, b"MARK")
        os._exit(0)

    victim()


def unknown_offsets():
    """Clears the published offsets of frames and all later ones, which Python itself never reads."""
    words = (ctypes.c_uint64 * 60).in_dll(ctypes.pythonapi, "_PyRuntime")
    if bytes(words).startswith(b"xdebugpy"):
        words[30:] = [0] * 30
        os.write(1, b"MARKcleared")
    os.write(1, b"MARK")


def version():
    released = sys.version_info[:2] <= (3, 13) and "t" not in sys.abiflags
    kind = "unsupported" if sys.version_info[:2] < (3, 10) else "released" if released else "new"
    os.write(1, b"MARK" + kind.encode())


if __name__ == "__main__":
    globals()[sys.argv[1]]()
