"""Turns outcomes into text: a line for each program, its details, and the table by family."""

from dataclasses import astuple, dataclass

from judge import Outcome
from source import describe

# The share of their launches at which sound programs must run a variant.
WANTED_SOUND_SHARE = 0.9


@dataclass(frozen=True)
class Tally:
    programs: int
    launches: int
    variants: int
    changed: int
    failed: int


def tally(outcomes: list[Outcome]) -> Tally:
    return Tally(
        programs=len(outcomes),
        launches=sum(outcome.launches for outcome in outcomes),
        variants=sum(len(outcome.variants) for outcome in outcomes),
        changed=sum(len(outcome.changed) for outcome in outcomes),
        failed=sum(bool(outcome.failure) for outcome in outcomes),
    )


def kind_of(outcome: Outcome) -> str:
    return "sound" if outcome.case.is_sound else "planted"


def progress_line(outcome: Outcome) -> str:
    if outcome.failure:
        verdict = f"FAILED, {outcome.failure.splitlines()[0]}"
    else:
        verdict = f"variant at {len(outcome.variants)} of {outcome.launches}"
    if outcome.changed:
        verdict += f", CHANGED at {sorted(outcome.changed)}"
    return f"{outcome.case.seed:4} {outcome.case.family} ({kind_of(outcome)}): {verdict}"


def details(outcome: Outcome) -> str:
    program = outcome.case.program
    launches = program.whole_launches()
    lines = [f"==== {progress_line(outcome).strip()}", outcome.failure]
    lines += [outcome.tuned_build.stdout, outcome.tuned_build.stderr, outcome.log]
    lines += [
        f"ground truth: {describe(config)} is wrong at launch {number}"
        for number, config in outcome.variants.items()
        if not program.is_right(config, launches[number])
    ]
    return "\n".join(line.rstrip() for line in lines if line) + "\n\n"


def sound_share(outcomes: list[Outcome]) -> float | None:
    """None if no program is sound."""
    sound = tally([outcome for outcome in outcomes if outcome.case.is_sound])
    return sound.variants / sound.launches if sound.launches else None


def passes(outcomes: list[Outcome]) -> bool:
    total, share = tally(outcomes), sound_share(outcomes)
    return total.changed == 0 and total.failed == 0 and (share is None or share >= WANTED_SOUND_SHARE)


def totals(outcomes: list[Outcome]) -> str:
    total, share = tally(outcomes), sound_share(outcomes)
    text = f"{total.programs} programs, {total.changed} changed results, {total.failed} failed builds"
    if share is not None:
        text += f"; sound programs ran a variant at {share:.1%} of their launches ({WANTED_SOUND_SHARE:.0%} wanted)"
    return text


def table(outcomes: list[Outcome]) -> str:
    def row(label: str, cells: tuple[int | str, ...]) -> str:
        return f"{label:24}" + "".join(f"{cell:>9}" for cell in cells)

    lines = [row("family", ("programs", "launches", "variants", "changed", "failed"))]
    for kind in ("sound", "planted"):
        of_kind = [outcome for outcome in outcomes if kind_of(outcome) == kind]
        for family in sorted({outcome.case.family for outcome in of_kind}):
            of_family = [outcome for outcome in of_kind if outcome.case.family == family]
            lines.append(row(f"  {family}", astuple(tally(of_family))))
        lines.append(row(f"all {kind}", astuple(tally(of_kind))))
    lines.append(row("all", astuple(tally(outcomes))))
    return "\n".join(lines)
