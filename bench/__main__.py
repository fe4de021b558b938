import argparse
import asyncio
import gc
import resource
import signal
import sys

from .archive import archive
from .overload import CASES
from .report import Table
from .scenarios import DEFAULT, SCENARIOS, endurance, headline
from .servers import Failure
from .work import Load


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description="Prints each figure's median, and the range of its runs.",
        epilog="\n".join(f"{name:11}{run.__doc__}" for name, run in SCENARIOS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("scenario", nargs="*", help="those below (all)")
    parser.add_argument(
        "--runs", type=int, help="of each (3; of headline 7); archive and endurance run once"
    )
    parser.add_argument("--turns", type=int, default=Load.turns, help="at once (%(default)s)")
    parser.add_argument("--deltas", type=int, default=Load.deltas, help="a turn (%(default)s)")
    parser.add_argument("--rate", type=int, default=Load.rate, help="a second (%(default)s)")
    cases = [case.__name__ for case in CASES]
    parser.add_argument("--case", action="append", choices=cases, default=[], help="of overload")

    arguments = parser.parse_args()
    for name in set(arguments.scenario) - set(SCENARIOS):
        parser.error(f'there is no scenario "{name}"')
    runs = 1 if arguments.runs is None else arguments.runs
    if min(runs, arguments.turns, arguments.deltas - 1, arguments.rate) < 1:
        parser.error("--deltas is at least 2, and the other numbers at least 1")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    load = Load(arguments.turns, arguments.deltas, arguments.rate, tuple(arguments.case))

    # The servers are stopped on the way out, and inherit the limit.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))

    # A collection during a run would show as the server's delay.
    gc.disable()

    print(f"{load.turns} turns of {load.deltas} deltas at {load.rate} a second, unless stated.")

    for scenario in [SCENARIOS[name] for name in arguments.scenario] or DEFAULT:
        print(f"\n## {scenario.__name__}\n\n{scenario.__doc__}\n", flush=True)
        table = Table()
        runs = arguments.runs or (7 if scenario is headline else 3)
        for _ in range(1 if scenario in (archive, endurance) else runs):
            asyncio.run(scenario(table, load))
            gc.collect()
        print(table, flush=True)


try:
    main()
except Failure as failure:
    sys.exit(f"bench: {failure}")
except KeyboardInterrupt:
    sys.exit("bench: interrupted")
