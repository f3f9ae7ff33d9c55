"""Waits ten minutes, while a thread ticks each second."""

import threading
import time

done = threading.Event()


def tick() -> None:
    ticks = 0
    while not done.wait(1):
        ticks += 1
    print(ticks, "ticks")


threading.Thread(target=tick).start()
time.sleep(600)
done.set()
