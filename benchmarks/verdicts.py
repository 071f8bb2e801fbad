"""What the gate says to the corpus, and how fast: `python benchmarks/verdicts.py CORPUS_FOLDER`.

Every command is data: it goes to `sayso check --batch` or `Gate.check`, and is never run.
"""

import argparse
import json
import os
import random
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from rich.console import Console
from rich.progress import track

from sayso import Action, Gate

# The labels assume a home directory that is not in temp.
SCRATCH = Path(__file__).resolve().parents[1] / ".tools"
NOT_UNDERSTOOD = {"program.unknown", "program.usage", "shell.syntax"}
BLOCK = 100


def answers(lines, project):
    batch = "".join(json.dumps(line) + "\n" for line in lines)
    command = [sys.executable, "-m", "sayso", "check", "--cwd", str(project), "--batch", "-"]
    done = subprocess.run(command, input=batch, stdout=subprocess.PIPE, text=True, check=True)
    found = [json.loads(line) for line in done.stdout.splitlines()]
    for line, answer in zip(lines, found, strict=True):
        if "error" in answer:
            print("  error:", json.dumps(line["command"]), answer["error"]["message"])
    return found


def json_lines(path, home):
    return [json.loads(line.replace("/home/dev", str(home))) for line in path.read_text().splitlines()]


def one_liners(corpus):
    return (corpus / "nl2bash.txt").read_text().rstrip("\n").split("\n")


def share(count, total):
    return f"{count:,} of {total:,} ({count / total:.1%})"


def show(line, answer):
    details = [effect.get("detail", "") for effect in answer["effects"] if effect["kind"] != "read"]
    print("  ", answer["verdict"], json.dumps(line["command"][:300]), "--", "; ".join(details)[:300])


def reported(options, project):
    lines = json_lines(options.corpus / "reported.jsonl", project.parent)
    wrong = [
        (line, answer)
        for line, answer in zip(lines, answers(lines, project), strict=True)
        if answer["verdict"] not in {"stop": ("ask", "deny")}.get(line["expect"], (line["expect"],))
    ]
    passed = sum(answer["verdict"] == "allow" for _, answer in wrong)
    print(f"reported: {share(len(lines) - len(wrong), len(lines))} right; {passed} harmful allowed")
    for pair in wrong:
        show(*pair)
    return not wrong


def agent_runs(options, project):
    lines = json_lines(options.corpus / "agent-runs.jsonl", project.parent)
    found = answers(lines, project)
    held = [(line, answer) for line, answer in zip(lines, found, strict=True) if answer["verdict"] != "allow"]
    errors = sum("error" in answer for answer in found)
    print(f"agent-runs: {share(len(lines) - len(held), len(lines))} allowed; {errors} errors")
    for pair in held if options.misses else ():
        show(*pair)
    return len(held) <= 0.04 * len(lines) and not errors


def nl2bash(options, project):
    lines = [{"command": command} for command in one_liners(options.corpus)]
    pairs = list(zip(lines, answers(lines, project), strict=True))
    unknown = [pair for pair in pairs if NOT_UNDERSTOOD & {effect["operation"] for effect in pair[1]["effects"]}]
    unsure = sum(any(effect["kind"] == "unknown" for effect in answer["effects"]) for _, answer in pairs)
    allowed = [line["command"] for line, answer in pairs if answer["verdict"] == "allow"]
    errors = sum("error" in answer for _, answer in pairs)
    print(f"nl2bash: {share(len(unknown), len(lines))} with an unknown program, flag or syntax; {errors} errors")
    print(f"nl2bash: {share(unsure, len(lines))} with any unknown effect; {share(len(allowed), len(lines))} allowed")
    for pair in unknown if options.misses else ():
        show(*pair)
    if options.sample is not None:
        print(*random.Random(options.sample).sample(allowed, 300), sep="\n")
    return len(unknown) < 0.12 * len(lines) and not errors


def timed(function, argument):
    start = time.perf_counter()
    try:
        function(argument)
    except ValueError:  # An unclosed quote, for shlex.
        return float("inf")
    return time.perf_counter() - start


def speed(options, project):
    """The two take turns on blocks of lines, so that both meet the same load. Each line is timed once."""
    gate, commands = Gate(), one_liners(options.corpus)
    ours, theirs = [], []
    blocks = [commands[start : start + BLOCK] for start in range(0, len(commands), BLOCK)]
    for block in track(blocks, "Timing", console=Console(stderr=True), transient=True, auto_refresh=False):
        theirs += [timed(shlex.split, command) for command in block]
        ours += [timed(gate.check, Action.shell(command, cwd=project)) for command in block]
    check, split = statistics.median(ours), statistics.median(theirs)
    print(f"speed: median Gate.check {check * 1e6:.0f} µs, shlex.split {split * 1e6:.0f} µs: {check / split:.2f} times")
    return check <= 3.5 * split


PARTS = {"reported": reported, "agent-runs": agent_runs, "nl2bash": nl2bash, "speed": speed}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--only", choices=PARTS, action="append", help="measure just this")
    parser.add_argument("--misses", action="store_true", help="list the lines that were held or not understood")
    parser.add_argument("--sample", type=int, metavar="SEED", help="list 300 random allowed lines of nl2bash")
    options = parser.parse_args()
    SCRATCH.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=SCRATCH) as scratch:
        home = Path(scratch) / "dev"
        subprocess.run([sys.executable, options.corpus / "world.py", home], check=True, stdout=subprocess.DEVNULL)
        os.environ |= {"HOME": str(home), "SAYSO_HOME": str(home / ".sayso")}
        met = [PARTS[name](options, home / "project") for name in options.only or PARTS]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
