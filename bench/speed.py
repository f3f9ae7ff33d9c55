"""Works whose time is compared between tools. Each does one round, and returns its seconds."""

import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from tools import ALL, FAMILIES, FAULTRUN, NATIVE, STRACE, Bench

WATCHED_WRITES = 60000  # strace cannot count much further.
TWO_JOBS = "faultrun --jobs 2"

SOURCE = """#include <algorithm>
#include <iostream>
#include <map>
#include <regex>
int main(int, char** argv) {
    std::map<std::string, int> seen;
    for (std::string line; std::getline(std::cin, line);) ++seen[line];
    std::cout << std::count_if(seen.begin(), seen.end(), [](auto& it) { return it.second > 1; });
}
"""

IMPORTS = """
import numpy, pandas, scipy.stats
with open("ready.txt", "w") as file:
    file.write("ready")
"""

LOAD = """
create table events(id integer primary key, name text, value real);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 1000000)
insert into events select i, printf('event-%d', i * 7919 % 1000003), i / 3.0 from n;
create index by_name on events(name);
"""


def remove(bench: Bench, *names: str) -> None:
    for name in names:
        (bench.folder / name).unlink(missing_ok=True)


def unwatched_writes(bench: Bench, tool: str) -> float:
    remove(bench, "other.txt")
    command = [str(bench.workload), "writes", "1000000", "other.txt"]
    return bench.seconds(bench.under(tool, command, "watched.txt"))


def watched_writes(bench: Bench, tool: str) -> float:
    remove(bench, "watched.txt")
    command = [str(bench.workload), "writes", str(WATCHED_WRITES), "watched.txt"]
    return bench.seconds(bench.under(tool, command, "watched.txt"), WATCHED_WRITES)


def compile_file(bench: Bench, tool: str) -> float:
    (bench.folder / "main.cpp").write_text(SOURCE)
    command = ["g++", "-O2", "-c", "main.cpp", "-o", "main.o"]
    return bench.seconds(bench.under(tool, command, "main.o"), 1)


def start_python(bench: Bench, tool: str, families: tuple[str, ...] = (*FAMILIES,)) -> float:
    command = ["/usr/bin/python3", "-c", IMPORTS]
    return bench.seconds(bench.under(tool, command, "ready.txt", families), 1)


def load_sqlite(bench: Bench, tool: str, watched: str = "load.db") -> float:
    remove(bench, "load.db")
    return bench.seconds(bench.under(tool, ["sqlite3", "load.db", LOAD], watched), 1)


@contextmanager
def redis(bench: Bench, tool: str) -> Iterator[str]:
    """Runs a server under the tool, and gives its port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--logfile", "redis.log"]
    server = bench.start(bench.under(tool, [*command, "--save", ""], "redis.log"))
    client = ["redis-cli", "-p", port]
    try:
        while subprocess.run([*client, "ping"], capture_output=True, check=False).returncode != 0:
            if server.poll() is not None:
                bench.finish(server)
            time.sleep(0.01)
        yield port
    finally:
        subprocess.run([*client, "shutdown"], capture_output=True, check=False)
    bench.finish(server, 1)


def redis_load(port: str) -> list[str]:
    return ["redis-benchmark", "-p", port, "-t", "set,get", "-n", "50000", "-q"]


def serve_redis(bench: Bench, tool: str) -> float:
    """Only the server runs under the tool. The time is the client's."""
    with redis(bench, tool) as port:
        start = time.perf_counter()
        subprocess.run(redis_load(port), capture_output=True, check=True)
        return time.perf_counter() - start


def ask_redis(bench: Bench, tool: str) -> float:
    """Only the client runs under faultrun, with a rule for a peer that it does not have."""
    rule = [str(bench.faultrun), "--inject", "peer-silent address=127.0.0.1:1", "--"]
    with redis(bench, NATIVE) as port:
        return bench.seconds([*(rule if tool == FAULTRUN else []), *redis_load(port)])


def run_true(bench: Bench, tool: str) -> float:
    if tool == FAULTRUN:
        return bench.seconds(bench.scenario(["/bin/true"], "watched.txt"))
    return bench.seconds(bench.under(tool, ["/bin/true"], "watched.txt"))


def explore(bench: Bench, tool: str) -> float:
    """Seconds for each run."""
    command = [str(bench.workload), "save", "20", "-"]
    if tool == STRACE:
        one = 'strace -qq -o /dev/null -e trace=write -e inject=write:error=$e:when=$n "$@"'
        loop = f"for e in EIO ENOSPC EINTR; do for n in $(seq 60); do {one}; done; done; true"
        return bench.seconds(["sh", "-c", loop, "sh", *command]) / 180
    jobs = "2" if tool == TWO_JOBS else "1"
    seconds = bench.seconds([str(bench.faultrun), "explore", "--jobs", jobs, "--", *command])
    return seconds / int(bench.summary()["explore"]["runs"])


@dataclass(frozen=True)
class Target:
    """`tool` may take at most `limit` times as long as `peer`."""

    peer: str
    limit: float
    tool: str = FAULTRUN


@dataclass(frozen=True)
class Work:
    round: Callable[[Bench, str], float]
    targets: tuple[Target, ...]
    tools: tuple[str, ...] = ALL
    weight: int = 1  # Short works get more rounds.


REAL = (Target(NATIVE, 1.10), Target(STRACE, 1))
WORKS = {
    "unwatched": Work(unwatched_writes, (Target(NATIVE, 1.25),)),
    "watched": Work(watched_writes, (Target(STRACE, 1 / 3),)),
    "compile": Work(compile_file, REAL, weight=5),
    "python": Work(start_python, REAL, weight=5),
    "python-writes": Work(partial(start_python, families=("write",)), REAL, weight=5),
    "sqlite": Work(load_sqlite, REAL, weight=2),
    "sqlite-journal": Work(partial(load_sqlite, watched="load.db-journal"), REAL, weight=2),
    "redis": Work(serve_redis, REAL),
    "redis-client": Work(ask_redis, (Target(NATIVE, 1.10),), (NATIVE, FAULTRUN), weight=3),
    "true": Work(run_true, (Target(STRACE, 3),), weight=10),
    "explore": Work(
        explore,
        (Target(STRACE, 1), Target(STRACE, 1 / 1.6, TWO_JOBS)),
        (STRACE, FAULTRUN, TWO_JOBS),
    ),
}
