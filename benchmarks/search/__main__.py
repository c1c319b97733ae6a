"""How good a config each search finds for the steps that it spends: `python -m benchmarks.search`.

`replay` runs the searches on the recordings. `record CIFAR.npz` trains whatever the recordings lack.
`live CIFAR.npz` trains every config that a search asks for, so that nothing is filled in.
"""

import argparse
from pathlib import Path

import torch

from benchmarks.search.live import live_table
from benchmarks.search.problems import PROBLEMS
from benchmarks.search.recorder import record
from benchmarks.search.replay import SEARCHES, VARIANTS, Search
from benchmarks.search.tables import BASELINE, judged, table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    recording, replay = commands.add_parser("record"), commands.add_parser("replay")
    live = commands.add_parser("live")
    for command in (recording, live):
        command.add_argument("cifar", type=Path, help="a sample of CIFAR-10 with 500 training images a class")
    for command, repeats in ((replay, 48), (live, 16)):
        command.add_argument("--problems", nargs="+", choices=PROBLEMS, default=list(PROBLEMS))
        command.add_argument("--repeats", type=int, default=repeats, help="of each search")
    replay.add_argument("--filling", choices=["linear", "nearest"], default="linear")
    replay.add_argument("--variants", action="store_true", help="of the default, in the other rivals' place")
    replay.add_argument("--finalists", type=int, choices=[1, 2, 3], default=3, help="of the default search")
    options = parser.parse_args()
    torch.set_num_threads(1)
    if options.command == "record":
        for name in PROBLEMS:
            record(name, options.cifar)
        return
    if options.command == "live":
        for row in live_table(options.problems, options.cifar, options.repeats):
            print(row, flush=True)
        return
    searches = {label: SEARCHES[label] for label in ("default", BASELINE)}
    searches |= VARIANTS if options.variants else SEARCHES
    searches["default"] = Search(finalists=options.finalists)
    scores = {
        name: {
            label: judged(name, each, options.repeats, options.filling) for label, each in searches.items()
        }
        for name in options.problems
    }
    print(*table(scores), sep="\n")


if __name__ == "__main__":
    main()
