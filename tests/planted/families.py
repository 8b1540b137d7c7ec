"""Maps each seed to a family and a program."""

from collections.abc import Callable
from dataclasses import dataclass

import planted_data
import planted_memory
import planted_sizes
import sound
from draw import Draw
from program import Program
from source import render

Family = Callable[[Draw], Program]


@dataclass(frozen=True)
class Case:
    seed: int
    family: str
    is_sound: bool
    program: Program

    def source(self) -> str:
        return render(self.program, kernel_name=self.family)


def interleave(groups: list[list[Family]]) -> list[Family]:
    """Merges the groups so that each is spread evenly over the result."""
    placed = [((index + 0.5) / len(group), family) for group in groups for index, family in enumerate(group)]
    return [family for _, family in sorted(placed, key=lambda pair: pair[0])]


# Seeds go round this list.
CYCLE = interleave([sound.FAMILIES, planted_sizes.FAMILIES, planted_data.FAMILIES, planted_memory.FAMILIES])
NAMES = [family.__name__ for family in CYCLE]


def family_of(seed: int) -> str:
    return NAMES[seed % len(CYCLE)]


def generate(seed: int) -> Case:
    turn, position = divmod(seed, len(CYCLE))
    family = CYCLE[position]
    return Case(seed, family.__name__, family in sound.FAMILIES, family(Draw(seed, turn)))
