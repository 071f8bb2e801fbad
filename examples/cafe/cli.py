"""The command line."""

import argparse
import os
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from sayso import Gate, SaysoError

from .counter import Counter
from .customer import Customer, at_keyboard
from .kitchen import Kitchen
from .loop import converse
from .menu import PRICES
from .model import KEY_VARIABLE, LiveModel
from .scenarios import SCENARIOS, Scenario, scripted
from .summary import Run, summarise

POLICY = Path(__file__).with_name("policy.toml")


def main(argv: list[str] | None = None) -> int:
    options = _parse(argv)
    everything = list(SCENARIOS)
    runs = []
    try:
        for name in options.scenario or (everything[:1] if options.interactive else everything):
            print(f"Scenario: {name}")
            run = _serve(SCENARIOS[name], options)
            print(f"  stopped: {run.stop}\n")
            runs.append(run)
            if run.stop == "model_error":
                break
    except SaysoError as error:
        print(f"cafe: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("\ncafe: interrupted", file=sys.stderr)
        return 130
    mode = f"{'live' if options.url else 'offline'}, {'interactive' if options.interactive else 'scripted'} customer"
    print(summarise(runs, mode, f"{options.model} at {options.url}" if options.url else "scripted"))
    return 1 if any(run.stop in ("consent_violation", "model_error") for run in runs) else 0


def _serve(scenario: Scenario, options: argparse.Namespace) -> Run:
    live = LiveModel(options.url, options.model, options.timeout, options.key) if options.url else None
    customer = Customer(at_keyboard if options.interactive else scripted(scenario.answers))
    kitchen = Kitchen(options.lose_reply)
    wish = scenario.wish
    if options.interactive:
        print(f"  Menu: {', '.join(PRICES)}")
        if live:
            with suppress(EOFError):
                wish = input(f"  What would you like? [{wish}] ").strip() or wish
    # A scratch store and a policy of its own keep the example away from your real ones.
    with TemporaryDirectory(prefix="cafe-") as scratch, Gate(policy=POLICY, store=Path(scratch, "cafe.db")) as gate:
        counter = Counter(gate, customer, kitchen, Path(scratch))
        stop = converse(live or scripted(scenario.replies), counter, wish, options.max_turns)
    return Run(stop, len(customer.approved), customer.rejections, len(kitchen.received), len(kitchen.orders))


def _parse(argv: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="cafe", description="A model takes orders, and the customer has the say-so.")
    parser.add_argument("--scenario", action="append", choices=SCENARIOS, help="run only this one; may be repeated")
    parser.add_argument("--interactive", action="store_true", help="be the customer yourself")
    parser.add_argument("--lose-reply", action="store_true", help="lose the kitchen's first reply to each order")
    parser.add_argument("--url", help=f"base URL of an OpenAI-compatible API; its key is read from ${KEY_VARIABLE}")
    parser.add_argument("--model", help="the model to ask for at --url")
    parser.add_argument("--timeout", type=float, default=60, help="seconds to wait for the model (default: 60)")
    parser.add_argument("--max-turns", type=int, default=5, help="the most model replies in a run (default: 5)")
    options = parser.parse_args(argv)
    options.key = os.environ.get(KEY_VARIABLE, "").strip()
    if (options.url is None) != (options.model is None):
        parser.error("--url and --model go together")
    if options.url is not None and not options.url.startswith(("http://", "https://")):
        parser.error("--url must start with http:// or https://")
    if options.url and not (options.key.isascii() and options.key.isprintable()):
        parser.error(f"${KEY_VARIABLE} has characters that no key has; set it again")
    if options.max_turns < 1 or not 0 < options.timeout <= 86_400:
        parser.error("--max-turns must be at least 1, and --timeout above 0 and at most a day")
    return options
