"""How closely `peer-slow` keeps to the latency that it is given."""

import json

from speed import redis
from tools import NATIVE, Bench

# The latency in seconds, and how many requests are timed.
LATENCIES = {0.001: 200, 0.01: 100, 0.1: 20, 1.0: 3}

CLIENT = """
import json, socket, sys, time
times = {"connect": [], "reply": []}
for _ in range(int(sys.argv[2])):
    with socket.socket() as server:
        start = time.perf_counter()
        server.connect(("127.0.0.1", int(sys.argv[1])))
        connected = time.perf_counter()
        server.send(b"PING\\r\\n")
        assert server.recv(99) == b"+PONG\\r\\n"
        times["reply"].append(time.perf_counter() - connected)
        times["connect"].append(connected - start)
with open("times.json", "w") as file:
    json.dump(times, file)
"""


def allowed_error(latency: float) -> float:
    return max(0.05 * latency, 0.002)


def measure(bench: Bench, latency: float) -> dict[str, list[float]]:
    """The seconds that each connect and each reply took, as the client saw them."""
    with redis(bench, NATIVE) as port:
        rule = f"peer-slow latency={latency}s address=127.0.0.1:{port}"
        client = ["/usr/bin/python3", "-c", CLIENT, port, str(LATENCIES[latency])]
        bench.seconds([str(bench.faultrun), "--inject", rule, "--", *client])
    times: dict[str, list[float]] = json.loads((bench.folder / "times.json").read_text())
    return times
