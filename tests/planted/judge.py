"""Runs the builds of one program, and decides at which launches a variant ran and a result changed."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from families import Case
from program import Config
from toolchain import Step, run_program


@dataclass
class Outcome:
    case: Case
    tuned_build: Step
    # Why the program could not be judged, or empty.
    failure: str = ""
    # The configuration at each launch that ran a variant, by the number of the launch.
    variants: dict[int, Config] = field(default_factory=dict)
    # The numbers of the launches whose result changed.
    changed: set[int] = field(default_factory=set)
    log: str = ""

    @property
    def launches(self) -> int:
        return len(self.case.program.launches)

    @property
    def needs_a_look(self) -> bool:
        return bool(self.failure or self.changed) or (self.case.is_sound and len(self.variants) < self.launches)


def variants_in_log(case: Case, log: str) -> dict[int, Config]:
    """Reads WINNOW_LOG's lines, each of which follows the program's own line for that launch."""
    default = case.program.default()
    variants = {}
    number = 0
    for line in log.splitlines():
        if launch := re.match(r"launch (\d+):", line):
            number = int(launch[1])
        elif choice := re.match(rf"winnow: {case.family}\b[^(]*\([^)]*\): ((?:\w+=\d+ ?)+)", line):
            config = default | {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", choice[1])}
            if config != default:
                variants[number] = config
    return variants


def differing_launches(count: int, wanted: Step, got: Step) -> set[int]:
    """The launches for which two runs print something else. A run that failed differs at its last launch at least."""
    wanted_texts, got_texts = (re.findall(r"(?s).*?result \d+:[^\n]*\n", run.stdout) for run in (wanted, got))
    differing = {
        number for number in range(count) if wanted_texts[number : number + 1] != got_texts[number : number + 1]
    }
    return differing or ({count - 1} if got.problem else set())


def failure_of(name: str, step: Step) -> str:
    return f"{name}: {step.problem}\n{step.stdout}{step.stderr}"


def judge(case: Case, folder: Path, tuned_build: Step, plain_build: Step | None, on_gpu: bool) -> Outcome:
    """Without a GPU, only a program whose tunable escapes needs a plain build."""
    outcome = Outcome(case, tuned_build)
    if plain_build and plain_build.problem:
        outcome.failure = failure_of("plain build", plain_build)
    elif tuned_build.problem:
        outcome.failure = f"tuned build: {tuned_build.problem}"
    else:
        tuned = run_program(folder, "tuned", WINNOW_LOG="1")
        outcome.log = tuned.stderr + (f"the tuned program: {tuned.problem}\n" if tuned.problem else "")
        outcome.variants = variants_in_log(case, tuned.stderr)
        if on_gpu:
            compare_with_plain(outcome, folder, tuned)
        else:
            compare_with_truth(outcome, folder, tuned)
    return outcome


def compare_with_plain(outcome: Outcome, folder: Path, tuned: Step) -> None:
    plain = run_program(folder, "plain")
    if plain.problem:
        outcome.failure = failure_of("plain run", plain)
        return
    changed = differing_launches(outcome.launches, plain, tuned)
    if changed and run_program(folder, "plain").stdout != plain.stdout:
        outcome.failure = "plain run: it does not repeat its own results"
        return
    outcome.changed = changed


def compare_with_truth(outcome: Outcome, folder: Path, tuned: Step) -> None:
    if tuned.problem:
        outcome.failure = f"tuned run: {tuned.problem}"
        return
    program = outcome.case.program
    launches = program.whole_launches()
    outcome.changed = {
        number for number, config in outcome.variants.items() if not program.is_right(config, launches[number])
    }
    if program.tunable_escapes:
        # A value that is fixed for the whole build is in no log. It shows in the grids and blocks that the stand-in
        # runtime prints, even with dispatch turned off.
        undispatched = run_program(folder, "tuned", WINNOW_DISABLE="1")
        outcome.changed |= differing_launches(outcome.launches, run_program(folder, "plain"), undispatched)
