"""Leaves asyncio's tasks waiting in many ways. Each mark lists them as Python itself sees them."""

import asyncio
import gc
import multiprocessing
import os
import threading
from collections.abc import AsyncIterator, Generator
from typing import Any


def chain(awaited: Any) -> str:
    """The frames of a coroutine and of all that it awaits, innermost first."""
    for prefix, link in [("cr", "cr_await"), ("ag", "ag_await"), ("gi", "gi_yieldfrom")]:
        if frame := getattr(awaited, prefix + "_frame", None):
            place = f"{frame.f_code.co_filename}:{frame.f_lineno} {frame.f_code.co_name}\n"
            return chain(getattr(awaited, link)) + place
    if type(awaited).__name__ in ("async_generator_asend", "coroutine_wrapper"):
        return chain(gc.get_referents(awaited)[0])
    return ""


def mark() -> None:
    others = asyncio.all_tasks() - {asyncio.current_task()}
    os.write(1, ("MARK" + "\n".join(sorted(chain(task.get_coro()) for task in others))).encode())


async def forever() -> None:
    await asyncio.Event().wait()


async def rows() -> AsyncIterator[int]:
    yield 1
    await forever()


async def iterate() -> None:
    async for _ in rows():
        pass


class Reply:
    def __await__(self) -> Generator[Any, None, None]:
        yield from forever().__await__()


async def custom() -> None:
    await Reply()


async def limited() -> None:
    await asyncio.wait_for(asyncio.Queue[int]().get(), 1000)


async def many_ways() -> None:
    ended = asyncio.create_task(asyncio.sleep(0))
    ways = [forever, forever, forever, iterate, custom, limited]
    tasks = [asyncio.create_task(way()) for way in ways]
    await ended
    for _ in range(5):
        await asyncio.sleep(0)
    mark()

    # Neither another thread's loop nor a forked worker has these tasks.
    thread = threading.Thread(target=lambda: asyncio.run(one_way()))
    thread.start()
    thread.join()
    worker = multiprocessing.get_context("fork").Process(target=os.write, args=(1, b"MARK"))
    worker.start()
    worker.join()
    del tasks


async def one_way() -> None:
    task = asyncio.create_task(custom())
    await asyncio.sleep(0)
    mark()
    task.cancel()


asyncio.run(many_ways())
