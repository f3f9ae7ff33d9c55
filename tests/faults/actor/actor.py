"""Makes the calls that a list of numbers stands for, and prints what each one gave.

    actor.py EVENT real|injected SETTING STEP... / STEP... / STEP...
    actor.py peer

The event begins at the first slash, and where it can end, it ends at the second. With `real` the
actor brings it about itself. With `injected` it only writes to ./trigger and ./recover.
`peer` leaves a process in the background that will hold the far end of a pipe or connection.
"""

import os
import signal
import sys

import files
import network
import streams
from steps import Dice, attempt, say


def main():
    if sys.argv[1] == "peer":
        streams.start_peer()
        return
    event, mode, setting, *plan = sys.argv[1:]
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGPIPE])
    marks = [os.open(name, os.O_WRONLY | os.O_CREAT) for name in ("trigger", "recover")]
    kinds = {"mount-lost": files.Mount, "disk-full": files.Disk, "reader-gone": streams.Pipe}
    kinds |= network.KINDS
    world = kinds.get(event, streams.Connection)(event, mode == "real", Dice(setting))
    changes = [world.begin, world.end]
    try:
        for word in plan:
            if word == "/":
                say("--")
                changes.pop(0)(lambda: os.write(marks.pop(0), b"x"))
                continue
            dice = Dice(word)
            name, call = dice.pick(world.steps(dice))
            say(f"{name} = {attempt(call, dice, name in world.in_place)}  {dice.notes}")
            world.settle()
    finally:
        world.leave()


main()
