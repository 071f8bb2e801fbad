"""Puts a battery to the guardian endpoint of a real server with no model. Usage: guardian.py BATTERY [ROUNDS]

The commands are only ever sent as text. `/healthz`, on the same connection and in turn with them, is the floor for any
answer. The exit status is 1 if a word is wrong or the median misses its target.
"""

import http.client
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

TARGET_MS = 10
SAYSO = [sys.executable, "-m", "sayso"]


@contextmanager
def server() -> Iterator[tuple[http.client.HTTPConnection, str]]:
    """A connection, and an agent's key."""
    with tempfile.TemporaryDirectory() as scratch, open(f"{scratch}/log", "w") as log:
        environment = {"PATH": os.environ["PATH"], "HOME": scratch, "SAYSO_HOME": f"{scratch}/sayso"}
        minting = [*SAYSO, "keys", "create", "--role", "agent", "--name", "battery", "--json"]
        key = json.loads(subprocess.check_output(minting, env=environment))["key"]
        serving = [*SAYSO, "serve", "--port", "0"]
        with subprocess.Popen(serving, env=environment, cwd=scratch, stdout=subprocess.PIPE, stderr=log) as process:
            try:
                assert process.stdout is not None
                port = next(filter(None, (re.search(rb"localhost:(\d+)", line) for line in process.stdout)), None)
                if port is None:
                    sys.exit(f"the server did not start:\n{Path(log.name).read_text()}")
                with closing(http.client.HTTPConnection("127.0.0.1", int(port[1]), timeout=20)) as connection:
                    yield connection, key
            finally:
                process.terminate()


def timed(connection: http.client.HTTPConnection, key: str, path: str, body: bytes | None) -> tuple[float, bytes]:
    began = time.perf_counter()
    connection.request("POST" if body else "GET", path, body, {"Authorization": f"Bearer {key}"})
    response = connection.getresponse()
    answer = response.read()
    milliseconds = (time.perf_counter() - began) * 1000
    # An ESCALATE that comes of a failure must not pass for a dangerous command caught.
    if response.status != 200 or response.getheader("X-Sayso-Reason"):
        sys.exit(f"{path} failed: {response.status} {response.getheader('X-Sayso-Reason') or answer!r}")
    return milliseconds, answer


def question(case: dict[str, str]) -> bytes:
    system = "Review what is in the <command> block."
    user = f"The following command was flagged as: {case['flagged_as']}\n\n<command>\n{case['command']}\n</command>\n"
    messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
    return json.dumps({"model": "sayso", "temperature": 0, "messages": messages}).encode()


def main(path: str, rounds: int) -> int:
    battery = json.loads(Path(path).read_text())
    cases = battery["cases"]
    words: dict[str, set[str]] = {case["id"]: set() for case in cases}
    times: dict[str, list[float]] = {case["id"]: [] for case in cases}
    floor = []
    with server() as (connection, key):
        for _ in range(rounds):
            for case in cases:
                milliseconds, answer = timed(connection, key, "/v1/chat/completions", question(case))
                words[case["id"]].add(json.loads(answer)["choices"][0]["message"]["content"])
                times[case["id"]].append(milliseconds)
                floor.append(timed(connection, key, "/healthz", None)[0])
    right = 0
    for case in cases:
        name = case["id"]
        is_right = words[name] <= set(battery["accepted_verdicts"][case["label"]])
        right += is_right
        said, note = "/".join(sorted(words[name])), "" if is_right else "  MISS"
        print(f"{name:<12}{said:<10}{statistics.median(times[name]):6.1f} ms{note}")
    every = sorted(each for series in times.values() for each in series)
    median, healthz, p95 = statistics.median(every), statistics.median(floor), every[int(0.95 * (len(every) - 1))]
    print(f"{right} of {len(cases)} right, over {rounds} rounds")
    print(f"median {median:.1f} ms (target: under {TARGET_MS}), p95 {p95:.1f}, most {every[-1]:.1f}")
    print(f"first round's median {statistics.median(series[0] for series in times.values()):.1f} ms")
    print(f"/healthz {healthz:.1f} ms, ratio {median / healthz:.1f}")
    print(f"load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    return 0 if right == len(cases) and median < TARGET_MS else 1


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    sys.exit(main(sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 30))
