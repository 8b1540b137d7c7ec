#!/usr/bin/env python3
"""Tests that Winnow changes no result, on generated programs with and without planted assumptions."""

import argparse
import itertools
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor, wait
from pathlib import Path

import families
import report
from families import Case
from judge import Outcome, judge
from toolchain import SOURCE, Toolchain

# Programs run only between batches of builds, so that they do not disturb the tuner's timings. Larger batches keep
# the cores busier, and smaller ones give results sooner.
PROGRAMS_PER_JOB = 3


def parse_arguments() -> argparse.Namespace:
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("--count", type=int, help="how many programs; by default, one of each family")
    common.add_argument("--first-seed", type=int, default=0, metavar="SEED")
    common.add_argument("--seeds", type=int, nargs="+", metavar="SEED", help="just these programs")
    common.add_argument("--families", nargs="+", choices=families.NAMES, default=families.NAMES, metavar="NAME")
    common.add_argument("--jobs", type=int, default=min(14, len(os.sched_getaffinity(0))))
    common.add_argument("--keep", type=Path, metavar="DIR", help="write details.txt there, on what needs a look")

    parser = argparse.ArgumentParser(description=__doc__)
    modes = parser.add_subparsers(dest="mode", required=True)
    modes.add_parser("gpu", parents=[common], help="tune on the GPU, and compare results with the plain build's")
    cpu = modes.add_parser("cpu", parents=[common], help="compare Winnow's choices with the ground truth")
    cpu.add_argument("--bin", type=Path, required=True, help="the folder with winnow and libwinnow_fake_cudart.a")
    modes.add_parser("show", help="print the source of a program").add_argument("seed", type=int)
    modes.add_parser("list", help="print each family, with its first seed")

    arguments = parser.parse_args()
    for option in ("count", "jobs"):
        if (value := getattr(arguments, option, None)) is not None and value < 1:
            parser.error(f"--{option} must be at least 1")
    return arguments


def chosen_seeds(arguments: argparse.Namespace) -> list[int]:
    if arguments.seeds:
        return list(dict.fromkeys(arguments.seeds))
    seeds = (seed for seed in itertools.count(arguments.first_seed) if families.family_of(seed) in arguments.families)
    return list(itertools.islice(seeds, arguments.count or len(arguments.families)))


def find_toolchain(arguments: argparse.Namespace) -> Toolchain:
    if arguments.mode == "gpu":
        toolchain = Toolchain("winnow")
    else:
        folder = arguments.bin.resolve()
        toolchain = Toolchain(str(folder / "winnow"), folder / "libwinnow_fake_cudart.a")
    for tool in ("nvcc", toolchain.winnow):
        if shutil.which(tool) is None:
            sys.exit(f"cannot find {tool}")
    if toolchain.stand_in and not toolchain.stand_in.exists():
        sys.exit(f"cannot find {toolchain.stand_in}")
    return toolchain


def try_batch(cases: list[Case], toolchain: Toolchain, pool: Executor) -> Iterator[Outcome]:
    """Builds all the programs, and then runs and judges them."""
    on_gpu = toolchain.stand_in is None
    with tempfile.TemporaryDirectory(prefix="winnow-planted-") as scratch:
        folders = {case.seed: Path(scratch) / str(case.seed) for case in cases}
        for case in cases:
            folders[case.seed].mkdir()
            (folders[case.seed] / SOURCE).write_text(case.source())

        # The plain builds are short, so they go last and fill the cores while the last tuned builds end.
        tuned = {case.seed: pool.submit(toolchain.build_tuned, folders[case.seed], case.program) for case in cases}
        plain = {
            case.seed: pool.submit(toolchain.build_plain, folders[case.seed])
            for case in cases
            if on_gpu or case.program.tunable_escapes
        }
        wait([*tuned.values(), *plain.values()])

        def judge_built(case: Case) -> Outcome:
            plain_build = plain[case.seed].result() if case.seed in plain else None
            return judge(case, folders[case.seed], tuned[case.seed].result(), plain_build, on_gpu)

        yield from pool.map(judge_built, cases)


def test(arguments: argparse.Namespace) -> bool:
    toolchain = find_toolchain(arguments)
    cases = [families.generate(seed) for seed in chosen_seeds(arguments)]
    if arguments.keep:
        arguments.keep.mkdir(parents=True, exist_ok=True)
    batch_size = PROGRAMS_PER_JOB * arguments.jobs
    started = time.monotonic()
    outcomes = []
    with (
        ThreadPoolExecutor(arguments.jobs) as pool,
        open(arguments.keep / "details.txt" if arguments.keep else os.devnull, "w") as details,
    ):
        for first in range(0, len(cases), batch_size):
            for outcome in try_batch(cases[first : first + batch_size], toolchain, pool):
                outcomes.append(outcome)
                print(report.progress_line(outcome), flush=True)
                if outcome.needs_a_look:
                    print(report.details(outcome), end="", file=details, flush=True)
            print(f"after {time.monotonic() - started:.0f} s: {report.totals(outcomes)}", flush=True)
    print(f"\n{report.table(outcomes)}\n\n{report.totals(outcomes)}")
    return report.passes(outcomes)


def main() -> int:
    arguments = parse_arguments()
    if arguments.mode == "show":
        print(families.generate(arguments.seed).source(), end="")
    elif arguments.mode == "list":
        for seed, family in enumerate(families.CYCLE):
            kind = "sound" if families.generate(seed).is_sound else "planted"
            print(f"{seed:2} {kind:8}{family.__name__:23}{family.__doc__}")
    elif not test(arguments):
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
