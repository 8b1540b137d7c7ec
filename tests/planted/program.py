"""What a generated program consists of. The families fill in these values, and source.py turns them into CUDA."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto

# A value for each tunable.
Config = dict[str, int]

# The scalars of one launch. Names that are no parameter of the kernel steer the host, such as which data it makes.
Launch = dict[str, int | float]


class Spelling(Enum):
    """How the source states a tunable."""

    MACRO = auto()
    CONSTANT = auto()
    TEMPLATE_PARAMETER = auto()
    LAUNCHER_VARIABLE = auto()


@dataclass(frozen=True)
class Tunable:
    name: str
    default: int
    others: list[int]
    spelling: Spelling
    # Where the kernel finds the value of a launcher variable, such as "blockDim.x".
    built_in: str = ""


@dataclass(frozen=True)
class Element:
    """The type that the source calls `Value`, and the function `apply` on it."""

    type: str
    size: int
    floating: bool
    # The body of `apply`, as an expression in `v`.
    operation: str = "v"


class Digest(Enum):
    """What counts as the result in an output buffer. Each value names a function of host.cuh."""

    EXACT = "hash_of_bytes"
    TOTAL = "hash_of_total"
    UNORDERED = "hash_of_multiset"


@dataclass(frozen=True)
class Buffer:
    """A pointer parameter of the kernel."""

    name: str
    type: str
    # The number of elements, as an expression in the scalars.
    count: str
    # What the workload pragma gives the tuner, such as "random(n)".
    workload: str
    # What the program puts in element `i`, given random bits `r`. None leaves garbage.
    contents: str | None
    # None for a buffer that the kernel only reads.
    digest: Digest | None = None
    # The pointer that the program passes, with "{}" standing for a new allocation.
    pointer: str = "{}"


def always_right(_config: Config, _launch: Launch) -> bool:
    return True


def never_right(_config: Config, _launch: Launch) -> bool:
    return False


@dataclass(frozen=True)
class Program:
    """One kernel with its launcher and launches. The default configuration is right at all of them."""

    element: Element
    tunables: list[Tunable]
    # The kernel's scalars, at the values that it is tuned for.
    tuned: Launch
    buffers: list[Buffer]
    body: str
    grid: str
    block: str
    # The launches that `main` makes. A scalar that is left out keeps its tuned value.
    launches: list[Launch]
    # The ground truth: whether a configuration other than the default is certainly right at a launch.
    is_right: Callable[[Config, Launch], bool] = always_right

    shared_bytes: str = ""
    check: str = ""
    constants: dict[str, int] = field(default_factory=dict)
    # Source text that goes before the kernel.
    declarations: str = ""
    # Statements at the start of the launcher. They may return a non-zero status.
    before_launch: str = ""
    # Statements around the call of the launcher. Those after it may mix more results into `hash`.
    before_call: str = ""
    after_call: str = ""
    # Whether host code depends on a tunable, so that a new value for the whole build would change the results.
    tunable_escapes: bool = False

    def default(self) -> Config:
        return {tunable.name: tunable.default for tunable in self.tunables}

    def configs(self) -> list[Config]:
        """All configurations, with the default first."""
        values = [[tunable.default, *tunable.others] for tunable in self.tunables]
        return [dict(zip(self.default(), combination)) for combination in itertools.product(*values)]

    def whole_launches(self) -> list[Launch]:
        """The launches, with the tuned value of each scalar that they leave out."""
        return [self.tuned | launch for launch in self.launches]
