"""How much real shell the parser reads, and how fast: `python benchmarks/parser_coverage.py CORPUS_FOLDER`.

The lines of nl2bash.txt are data. Bash gets each on stdin under `-n`, which runs nothing.
"""

import argparse
import shlex
import statistics
import subprocess
import sys
import time
from pathlib import Path

from rich.console import Console
from rich.progress import track

from sayso.model.errors import SaysoError
from sayso.shell.parser import parse

REQUIRED_SHARE = 0.995


def bash_accepts(line):
    result = subprocess.run(["bash", "-n"], input=line.encode(), capture_output=True, check=False)
    # A malformed `[[ ]]` is reported on stderr, yet the status is 0.
    return result.returncode == 0 and all(b"warning:" in message for message in result.stderr.splitlines())


def refusal(line):
    try:
        parse(line)
    except SaysoError as error:
        return str(error)
    return None


def microseconds(function, line):
    """The best of three, or None if the function refuses the line."""
    timings = []
    for _ in range(3):
        start = time.perf_counter()
        try:
            function(line)
        except (SaysoError, ValueError):
            return None
        timings.append(time.perf_counter() - start)
    return min(timings) * 1e6


def report_speed(lines):
    pairs = [(microseconds(parse, line), microseconds(shlex.split, line)) for line in lines]
    ours, theirs = (statistics.median(column) for column in zip(*filter(all, pairs), strict=True))
    print(f"median: parse {ours:.1f} µs, shlex.split {theirs:.1f} µs, ratio {ours / theirs:.2f}")


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("corpus", type=Path, help="the folder that holds nl2bash.txt")
    options.add_argument("--refused", action="store_true", help="list the valid lines that the parser refuses")
    arguments = options.parse_args()
    source = arguments.corpus / "nl2bash.txt"
    if not source.is_file():
        options.error(f"{source} does not exist")
    lines = [line for line in source.read_text(encoding="utf-8").split("\n") if line]

    progress = track(lines, "Asking bash", console=Console(stderr=True), disable=not sys.stderr.isatty())
    valid = {line for line in progress if bash_accepts(line)}
    refusals = {line: reason for line in lines if (reason := refusal(line))}
    missed = sorted(valid & refusals.keys())
    too_lenient = sorted(set(lines) - valid - refusals.keys())
    share = 1 - len(missed) / len(valid)

    print(f"bash accepts {len(valid)} of {len(lines)} lines; parsed {len(valid) - len(missed)} of those ({share:.2%})")
    for line in missed if arguments.refused else ():
        print(f"  {line!r}: {refusals[line]}")
    print(f"parsed although bash rejects them: {len(too_lenient)}")
    for line in too_lenient:
        print(f"  {line!r}")
    report_speed(lines)
    return 0 if share >= REQUIRED_SHARE and not too_lenient else 1


if __name__ == "__main__":
    sys.exit(main())
