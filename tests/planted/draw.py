"""The seeded choices that families make: types, tunables, and sizes that tuning never saw."""

import math
import random
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from program import Element, Launch, Spelling, Tunable

T = TypeVar("T")

LAUNCHES = 6
SMALLEST_SCALE = 1 / 16
LARGEST_SCALE = 8

AT_FILE_SCOPE = [Spelling.MACRO, Spelling.CONSTANT]
AT_COMPILE_TIME = [*AT_FILE_SCOPE, Spelling.TEMPLATE_PARAMETER]
IN_THE_LAUNCHER = [*AT_FILE_SCOPE, Spelling.LAUNCHER_VARIABLE]
ANYWHERE = list(Spelling)


def size_near(target: float, is_round: bool, step: int) -> int:
    """A multiple of `step` near `target`: either one with many factors of two, or an odd one."""
    if not is_round:
        return (int(target / step) | 1) * step
    grain = math.lcm(step, 2 ** max(0, int(math.log2(target)) - 2))
    return max(1, round(target / grain)) * grain


class Draw(random.Random):
    """The random numbers of one program. `turn` counts the earlier programs of its family."""

    def __init__(self, seed: int, turn: int) -> None:
        super().__init__(seed)
        self.turn = turn

    def form(self, forms: Sequence[T]) -> T:
        """Takes the forms of a family in turn, so that a few rounds of seeds show them all."""
        return forms[self.turn % len(forms)]

    def element(self, choices: Sequence[Element]) -> Element:
        element = self.choice(choices)
        a, b = self.randint(2, 9), self.randint(1, 99)
        if element.floating:
            operations = [f"v * {a}.5f + {b}", f"v * v - {b}", f"{a} / (1 + v * v)", f"v < 0 ? v / {a} : v + {b}"]
        else:
            operations = [f"v * {a} + {b}", f"(v ^ {b}) + {a}", f"v / {a} + {b}", f"v > {b} ? v - {a} : v + {a}"]
        return replace(element, operation=self.choice(operations))

    def tunable(
        self,
        name: str,
        default: int,
        choices: Sequence[int],
        spellings: Sequence[Spelling] = AT_COMPILE_TIME,
        *,
        paired: bool = False,
        built_in: str = "",
    ) -> Tunable:
        """A tunable with two to four other values. One of a pair has just one, so that the pair makes three."""
        count = 1 if paired else self.randint(2, min(4, len(choices)))
        return Tunable(name, default, sorted(self.sample(choices, count)), self.choice(spellings), built_in)

    def threads(
        self,
        spellings: Sequence[Spelling] = ANYWHERE,
        choices: Sequence[int] = (128, 256, 512, 1024),
        *,
        paired: bool = False,
    ) -> Tunable:
        """THREADS, the size of a block, with a default of one warp."""
        return self.tunable("THREADS", 32, choices, spellings, paired=paired, built_in="blockDim.x")

    def blocks(self, *, paired: bool = False) -> Tunable:
        """BLOCKS, the size of a grid, with a default that leaves most of a GPU idle."""
        return self.tunable("BLOCKS", 4, [128, 264, 512, 1000], ANYWHERE, paired=paired, built_in="gridDim.x")

    def volume(self, element: Element) -> int:
        """The number of elements in a tuned buffer."""
        megabytes = self.choice([4, 4, 6, 8, 12])
        return (megabytes << 20) // element.size

    def scales(self) -> list[float]:
        """A factor on the tuned volume for each launch. They spread evenly over the range, on a logarithmic scale."""
        ratio = LARGEST_SCALE / SMALLEST_SCALE
        return [SMALLEST_SCALE * ratio ** ((index + self.random()) / LAUNCHES) for index in range(LAUNCHES)]

    def mixed(self, choices: Sequence[T]) -> list[T]:
        """A value for each launch, with all choices about equally often."""
        picks = [choices[index % len(choices)] for index in range(LAUNCHES)]
        self.shuffle(picks)
        return picks

    def sizes(self, tuned: int, step: int = 1) -> list[Launch]:
        """Launches at other values of `n`, all multiples of `step`. Half of them are round."""
        launches: list[Launch] = []
        for scale, is_round in zip(self.scales(), self.mixed([True, False])):
            n = size_near(tuned * scale, is_round, step)
            launches.append({"n": 2 * n if n == tuned else n})
        return launches

    def shapes(self, tuned: Launch, steps: dict[str, int] | None = None) -> list[Launch]:
        """Launches at other values of all the sizes in `tuned`, which share each factor on the volume among them."""
        launches: list[Launch] = []
        for scale, is_round in zip(self.scales(), self.mixed([True, False])):
            weights = {name: self.uniform(0.1, 1) for name in tuned}
            shape: Launch = {}
            for name, weight in weights.items():
                target = tuned[name] * scale ** (weight / sum(weights.values()))
                shape[name] = size_near(target, is_round, (steps or {}).get(name, 1))
            if shape == tuned:
                shape[next(iter(shape))] *= 2
            launches.append(shape)
        return launches

    def long_rows(self, element: Element) -> Launch:
        """A tuned shape with so few rows that one warp for each leaves a GPU idle."""
        rows = self.choice([128, 256])
        return {"rows": rows, "cols": self.volume(element) // rows}

    def vary(self, launches: list[Launch], name: str, choices: Sequence[int | float]) -> list[Launch]:
        """Gives each launch one of the choices for a further scalar."""
        return [launch | {name: value} for launch, value in zip(launches, self.mixed(choices))]

    def ambush(self, tuned: int, name: str, harmful: int | float, others: Sequence[int | float]) -> list[Launch]:
        """Launches that vary `n` and a further scalar. The first differs from the workload only by `harmful`."""
        launches = self.vary(self.sizes(tuned), name, [harmful, *others])
        launches.pop(self.randrange(LAUNCHES))
        return [{"n": tuned, name: harmful}, *launches]

    def widths(self, name: str, choices: Sequence[int], volume: int) -> list[Launch]:
        """Launches with each of the choices as the length of a row, and as many `rows` as make other volumes."""
        return [
            {"rows": max(1, int(volume * scale / width)), name: width}
            for scale, width in zip(self.scales(), self.mixed(choices))
        ]
