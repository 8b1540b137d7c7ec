"""Element types, buffers and expressions that many families use."""

from program import Buffer, Digest, Element

SHORT = Element("short", 2, floating=False)
INT = Element("int", 4, floating=False)
UNSIGNED = Element("unsigned", 4, floating=False)
WIDE = Element("unsigned long long", 8, floating=False)
FLOAT = Element("float", 4, floating=True)
DOUBLE = Element("double", 8, floating=True)

# The integers for which CUDA has atomicAdd.
INTEGERS = [INT, UNSIGNED, WIDE]
REALS = [FLOAT, DOUBLE]
FOUR_BYTES = [INT, UNSIGNED, FLOAT]
ANY = [SHORT, *INTEGERS, FLOAT, *REALS]


def ceil_div(count: str, divisor: str) -> str:
    return f"({count} + {divisor} - 1) / {divisor}"


def usual_workload(element: Element, count: str) -> str:
    """The data that a user would write in a workload: uniform, positive and small."""
    return f"random({count})" if element.floating else f"random({count}, 1, 1000)"


def usual_contents(element: Element) -> str:
    """The program's own data. It has a wider range than the workload's, and both signs if the type does."""
    if element.floating:
        return "(int(r % 4001) - 2000) / 37.0f"
    return "r % 60001" if element.type.startswith("unsigned") else "int(r % 4001) - 2000"


def values(name: str, element: Element, count: str, *, workload: str = "", contents: str = "") -> Buffer:
    """An input."""
    return Buffer(name, "Value", count, workload or usual_workload(element, count), contents or usual_contents(element))


def updated(name: str, element: Element, count: str) -> Buffer:
    """An input that the kernel changes in place."""
    return Buffer(name, "Value", count, usual_workload(element, count), usual_contents(element), Digest.EXACT)


def output(name: str, count: str) -> Buffer:
    """An output that starts as zeros in the workload, and as garbage in the program."""
    return Buffer(name, "Value", count, f"zeros({count})", None, Digest.EXACT)


def zeroed(name: str, count: str, type: str = "Value") -> Buffer:
    """An output that starts as zeros in the program too."""
    return Buffer(name, type, count, f"zeros({count})", "0", Digest.EXACT)


def indices(name: str, count: str, limit: str) -> Buffer:
    """An input of numbers below `limit`."""
    return Buffer(name, "int", count, f"random({count}, 0, {limit})", f"r % {limit}")


def x_and_y(element: Element, count: str = "n") -> list[Buffer]:
    """An input `x` and an output `y` of the same size."""
    return [values("x", element, count), output("y", count)]
