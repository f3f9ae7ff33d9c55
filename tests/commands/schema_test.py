"""`faultrun schema` against the parser, with a real validator.

usage: schema_test.py FAULTRUN SOURCE_DIR
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import jsonschema
import yaml

FAULTRUN, SOURCE = sys.argv[1], Path(sys.argv[2])
SCHEMA = json.loads(subprocess.run([FAULTRUN, "schema"], capture_output=True, check=True).stdout)

# Tried for every key.
VALUES = [
    None, True, 0, 1, 3, -1, 0.5, 100.0, 256, "", "word", "two words", "${N}", "5", "010", "1_000",
    "0x10", "1e2", "1,5", "5 s", "1m30s", "250MS", "5 parsecs", "10%", "64KiB", "1 mb", "1K",
    "forever", "Forever", "last", "no", "OFF", "EIO", "enospc", "ENOTCON", "disk-full", "write",
    "Read, WRITE", "read,wirte", "fsync", "stdout", "stdout,3", "pipe", "SIGTERM", "usr1",
    "SIGRTMIN+2", "SIGNOPE", "group", "clean-failure", "clean_failure", "*:80", [], [1, 2],
    ["read", "write"], ["hang", "CRASH"], ["INT", 0], [["a"]], [{"inject": "EIO"}], {}, {"A": 1},
    {"A": [1, 2]}, {"A": []}, {"a-b": 1}, {"A=": 1}, {"A": {"B": 1}}, {"time": 1}, {"exit": 1},
]  # fmt: skip

# What only the parser can know: files, variables' values, the syntax within a text, and sense.
BEYOND_SHAPE = re.compile(
    "does not exist|matches no file|can never (match|fire|be met)|only reads and writes can be short"
    "|is not (an address|a lineage|a regex)|has a host|has no valid port|leaves no time"
    "|is no bytes at all|cannot be undone|happens once|is never sent|there is no service"
    "|'' is empty|has no effect on a real clock"
    # To JSON Schema, that is the integer 100.
    r"|'100\.0' is not a port"
    r"|'\$\{N\}'|fault '1'|calls '1'|call '1'|(kind|target|outcome|phase|clock) '1'"
    # Numbers in a string have no range.
    "|'(5|010|1_000|0x10|1e2)' is not (a probability|an exit status)"
)

BAD = [
    [],
    {},
    {"rnu": "a"},
    {"run": "a", "check": "b"},
    {"run": "a", "files": ".", "workdir": "."},
    {"run": "a", "links": ".", "workdir": "."},
    {"run": "a", "expect": {"timeout": 1}},
    {"run": "a", "ready": {"port": 1, "output": "up"}},
    {"run": "a", "services": {"a/b": {"run": "a"}}},
    {"run": "a", "services": {"db": {"user": "a"}}},
    *(
        {"run": "a", "faults": [fault]}
        for fault in [
            {"path": "a"},
            {"inject": "EIO", "pth": "a"},
            {"inject": "delay"},
            {"Inject": "Delay"},
            {"inject": "mount-lost"},
            {"inject": "EIO", "kill_after": "1s"},
            {"inject": "service-down"},
            {"inject": "short", "SIGNAL": "INT"},
            {"inject": "EIO", "call": "read", "syscall": "read"},
            {"inject": "EIO", "after": {"time": 1, "nth": 2}},
            {"inject": "EIO", "after": {"bytes": 1, "nth": 2}},
        ]
    ),
]

GOOD = [
    {"RUN": ["a", None, 1], "Faults": {"INJECT": "Delay", "For": 1}},
    {"run": "a", "$schema": "s.json", "x-anchors": [{}], "files": [], "workdir": "."},
    {"run": "a", "env": {"F": "short"}, "faults": [{"inject": "${F}", "bytes": 1}]},
]

OWNERS = {"bytes": "disk-full", "for": "delay", "signal": "cancel", "target": "cancel",
          "blocked": "cancel", "kill_after": "cancel", "service": "service-down"}  # fmt: skip


def in_fault(key, value):
    return {"faults": [{"inject": OWNERS.get(key, "EIO"), key: value}]}


LEVELS = [
    (SCHEMA, lambda key, value: {key: value}),
    (SCHEMA["definitions"]["expect"], lambda key, value: {"expect": {key: value}}),
    (SCHEMA["definitions"]["ready"], lambda key, value: {"ready": {key: value}}),
    (
        SCHEMA["definitions"]["service"],
        lambda key, value: {"services": {"db": {"run": "a", key: value}}},
    ),
    (SCHEMA["definitions"]["fault"], in_fault),
    (SCHEMA["definitions"]["trigger"], lambda key, value: in_fault("after", {key: value})),
]


def offered(schema):
    """The words that an editor would offer."""
    if "$ref" in schema:
        return offered(SCHEMA["definitions"][schema["$ref"].rsplit("/", 1)[1]])
    words = [word for word in schema.get("enum", []) if isinstance(word, str)]
    return words + [word for form in schema.get("anyOf", []) for word in offered(form)]


def generated():
    for level, place in LEVELS:
        for key, schema in level["properties"].items():
            assert schema["description"], key
            words = offered(schema)
            for value in VALUES + words + [word.swapcase() for word in words[:20]]:
                yield {"run": "a", "timeout": "forever", "env": {"N": 1}} | place(key, value)


def mistakes_of(scenarios):
    """What the parser says of each."""
    with tempfile.TemporaryDirectory() as folder:
        for number, scenario in enumerate(scenarios):
            Path(folder, f"{number}.yaml").write_text(json.dumps(scenario))
        said = subprocess.run(
            [FAULTRUN, "validate", "."], cwd=folder, capture_output=True, text=True,
            env={"N": "1"}, check=False,
        ).stderr  # fmt: skip
    mistakes = [[] for _ in scenarios]
    for number, message in re.findall(r"(?m)^\./(\d+)\.yaml:\d+:\d+: (.*)", said):
        mistakes[int(number)].append(message)
    return mistakes


def read_yaml(file):
    """YAML tells its encoding as JSON does. Only libyaml's loader takes YAML 1.2's `[a?b]`."""
    data = file.read_bytes()
    return yaml.load(data.decode(json.detect_encoding(data)), yaml.CSafeLoader)


def main():
    jsonschema.Draft7Validator.check_schema(SCHEMA)
    validator = jsonschema.Draft7Validator(SCHEMA)
    assert "ENOSPC" in offered(SCHEMA["definitions"]["fault"]["properties"]["inject"])
    for file in [*SOURCE.glob("scenarios/*.yaml"), *SOURCE.glob("tests/**/*.yaml")]:
        if "fuzz" not in file.parts:
            validator.validate(read_yaml(file))

    scenarios = GOOD + BAD + list(generated())
    all_mistakes = mistakes_of(scenarios)
    assert not any(all_mistakes[: len(GOOD)]), all_mistakes[: len(GOOD)]
    assert all(all_mistakes[len(GOOD) :][: len(BAD)])
    counts = dict.fromkeys(["both take", "both refuse", "beyond a schema", "disagree"], 0)
    for scenario, mistakes in zip(scenarios, all_mistakes):
        if validator.is_valid(scenario) == (not mistakes):
            counts["both refuse" if mistakes else "both take"] += 1
        elif mistakes and all(BEYOND_SHAPE.search(mistake) for mistake in mistakes):
            counts["beyond a schema"] += 1
        else:
            counts["disagree"] += 1
            print(json.dumps(scenario), mistakes or "is refused by the schema alone")
    print(counts)
    return counts["disagree"] > 0


sys.exit(main())
