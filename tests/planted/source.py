"""Writes a program as one CUDA file.

Before each launch, the program prints "launch K: SCALARS" to stderr, so that the lines of Winnow's log can be matched
with their launches. After it, the program prints "result K: status S, hash H" to stdout.
"""

import re
import textwrap
from pathlib import Path

from program import Buffer, Launch, Program, Spelling, Tunable

HOST_SUPPORT = Path(__file__).with_name("host.cuh")


def render(program: Program, kernel_name: str) -> str:
    sections = [
        HOST_SUPPORT.read_text(),
        file_scope(program),
        textwrap.dedent(program.declarations),
        pragmas(program) + "\n" + kernel(program, kernel_name),
        launcher(program, kernel_name),
        caller(program),
        main(program),
    ]
    return "\n\n".join(section.strip() for section in sections if section) + "\n"


def describe(scalars: Launch) -> str:
    return " ".join(f"{name}={value}" for name, value in scalars.items())


def mentions(text: str, name: str) -> bool:
    return re.search(rf"\b{name}\b", text) is not None


def literal(value: int | float) -> str:
    return f"{value!r}f" if isinstance(value, float) else str(value)


def spelled(program: Program, spelling: Spelling) -> list[Tunable]:
    return [tunable for tunable in program.tunables if tunable.spelling is spelling]


def function(head: str, statements: list[str]) -> str:
    body = "\n".join(textwrap.dedent(statement).strip() for statement in statements if statement)
    return f"{head} {{\n{textwrap.indent(body, '  ')}\n}}"


def scalar_parameters(scalars: Launch) -> list[str]:
    return [f"{'float' if isinstance(value, float) else 'int'} {name}" for name, value in scalars.items()]


def parameters(buffers: list[Buffer], scalars: Launch) -> str:
    pointers = [f"{'' if buffer.digest else 'const '}{buffer.type}* {buffer.name}" for buffer in buffers]
    return ", ".join(pointers + scalar_parameters(scalars))


def arguments(buffers: list[Buffer], scalars: Launch) -> str:
    return ", ".join([*(buffer.name for buffer in buffers), *scalars])


def kernel_scalars(program: Program) -> Launch:
    """The scalars that the kernel takes: all but those that only its grid needs."""
    return {
        name: value
        for name, value in program.tuned.items()
        if mentions(program.body, name) or not mentions(program.grid, name)
    }


def file_scope(program: Program) -> str:
    lines = [f"using Value = {program.element.type};"]
    lines += [f"constexpr int {name} = {value};" for name, value in program.constants.items()]
    lines += [f"#define {t.name} {t.default}" for t in spelled(program, Spelling.MACRO)]
    lines += [f"constexpr int {t.name} = {t.default};" for t in spelled(program, Spelling.CONSTANT)]
    if mentions(program.body, "apply"):
        lines.append(f"\n__device__ Value apply(Value v) {{ return {program.element.operation}; }}")
    return "\n".join(lines)


def pragmas(program: Program) -> str:
    ranges = [f"{t.name} = {{{', '.join(map(str, sorted([t.default, *t.others])))}}}" for t in program.tunables]
    items = [f"{name} = {literal(value)}" for name, value in program.tuned.items()]
    items += [f"{buffer.name} = {buffer.workload}" for buffer in program.buffers]
    clauses = [f"tune({', '.join(ranges)})", f"workload({', '.join(items)})"]
    if program.check:
        clauses.append(f"check({program.check})")
    return "\n".join(f"#pragma winnow {clause}" for clause in clauses)


def kernel(program: Program, name: str) -> str:
    head = f"__global__ void {name}({parameters(program.buffers, kernel_scalars(program))})"
    if templated := spelled(program, Spelling.TEMPLATE_PARAMETER):
        head = f"template <{', '.join(f'int {t.name}' for t in templated)}>\n{head}"
    from_geometry = [
        f"const int {t.name} = {t.built_in};"
        for t in spelled(program, Spelling.LAUNCHER_VARIABLE)
        if mentions(program.body, t.name)
    ]
    return function(head, [*from_geometry, program.body])


def launcher(program: Program, kernel_name: str) -> str:
    templated = spelled(program, Spelling.TEMPLATE_PARAMETER)
    callee = f"{kernel_name}<{', '.join(t.name for t in templated)}>" if templated else kernel_name
    geometry = ", ".join(part for part in (program.grid, program.block, program.shared_bytes) if part)
    statements = [
        *(f"constexpr int {t.name} = {t.default};" for t in templated),
        *(f"int {t.name} = {t.default};" for t in spelled(program, Spelling.LAUNCHER_VARIABLE)),
        program.before_launch,
        f"{callee}<<<{geometry}>>>({arguments(program.buffers, kernel_scalars(program))});",
        "return 0;",
    ]
    return function(f"int launch({parameters(program.buffers, program.tuned)})", statements)


def allocation(buffer: Buffer) -> str:
    if buffer.contents is None:
        fresh = f"garbage<{buffer.type}>({buffer.count})"
    else:
        fresh = f"filled<{buffer.type}>({buffer.count}, [=](size_t i, unsigned r) {{ return {buffer.contents}; }})"
    return f"{buffer.type}* {buffer.name} = {buffer.pointer.format(fresh)};"


def caller(program: Program) -> str:
    """The function that makes the buffers of one launch, calls the launcher, and prints the result."""
    statements = [
        *(allocation(buffer) for buffer in program.buffers),
        program.before_call,
        f"const int status = launch({arguments(program.buffers, program.tuned)});",
        "must(cudaGetLastError());",
        "Hash hash = 0;",
        program.after_call,
        *(f"hash = mix(hash, {b.digest.value}({b.name}, {b.count}));" for b in program.buffers if b.digest),
        r'printf("result %d: status %d, hash %016llx\n", number, status, hash);',
        "fflush(stdout);",
        "free_buffers();",
    ]
    scalars = ", ".join(scalar_parameters(program.whole_launches()[0]))
    return function(f"void compute(int number, {scalars})", statements)


def main(program: Program) -> str:
    launches = program.whole_launches()
    statements = []
    for number, launch in enumerate(launches):
        statements.append(rf'fputs("launch {number}: {describe(launch)}\n", stderr);')
        statements.append(f"compute({number}, {', '.join(literal(launch[name]) for name in launches[0])});")
    return function("int main()", statements)
