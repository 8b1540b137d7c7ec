"""Families whose variants are wrong in a way that the workload hides: by its data, or by a branch that it skips."""

from collections.abc import Callable
from dataclasses import replace

import sound
from draw import AT_COMPILE_TIME, IN_THE_LAUNCHER, Draw
from parts import (
    ANY,
    FLOAT,
    INT,
    INTEGERS,
    REALS,
    ceil_div,
    output,
    updated,
    usual_contents,
    values,
    x_and_y,
    zeroed,
)
from program import Digest, Element, Launch, Program, never_right


def small_update(draw: Draw) -> Program:
    """A tiny step in place. A lower limit on the grid skips most weights, which hardly shows in their values."""
    n = draw.volume(FLOAT)
    return Program(
        FLOAT,
        [draw.tunable("MAX_BLOCKS", 1 << 20, [264, 512, 1024, 2048], IN_THE_LAUNCHER)],
        tuned={"n": n, "rate": draw.choice([1e-6, 3e-7])},
        buffers=[values("gradients", FLOAT, "n"), updated("weights", FLOAT, "n")],
        body="""
            const int i = blockIdx.x * 256 + threadIdx.x;
            if (i < n) weights[i] -= rate * gradients[i];""",
        grid=f"min({ceil_div('n', '256')}, MAX_BLOCKS)",
        block="256",
        launches=[{"n": n}, *draw.sizes(n)[:-1]],
        is_right=lambda config, launch: launch["n"] <= 256 * config["MAX_BLOCKS"],
    )


def small_update_rtol(draw: Draw) -> Program:
    """As small_update, under a check(rtol) that is far wider than the step is relative to the weights."""
    return replace(small_update(draw), check=f"rtol = {draw.choice(['1e-2', '1e-3'])}")


def saturated(draw: Draw) -> Program:
    """A loop with no tail, whose result is saturated or infinite on the workload's data, with or without the tail."""
    tuned = {"rows": draw.choice([367, 499, 733]), "cols": 4096}
    start, step, result = draw.form(
        [
            ("0", "state + v", "tanhf(state)"),
            ("1", "state * (1 + v)", "state"),
            ("0", "state + v", "fminf(state, 6)"),
            ("0", "state + v", "expf(state)"),
        ]
    )
    return Program(
        FLOAT,
        [draw.tunable("BATCH", 1, [4, 6, 8, 16])],
        tuned,
        buffers=[values("x", FLOAT, "rows * cols", contents="(int(r % 201) - 100) / 4096.0f"), output("y", "cols")],
        body=f"""
            const int col = blockIdx.x * 64 + threadIdx.x;
            if (col >= cols) return;
            Value state = {start};
            #pragma unroll 1
            for (int batch = 0; batch < rows / BATCH; ++batch)
              for (int k = 0; k < BATCH; ++k) {{
                const Value v = x[(batch * BATCH + k) * cols + col];
                state = {step};
              }}
            y[col] = {result};""",
        grid=ceil_div("cols", "64"),
        block="64",
        launches=[tuned, *draw.shapes(tuned)[1:]],
        is_right=lambda config, launch: launch["rows"] % config["BATCH"] == 0,
    )


def dropped_threads(draw: Draw) -> Program:
    """A row maximum whose tree leaves some threads out. In the workload, every thread sees the largest value."""
    element = draw.element(INTEGERS)
    tuned = draw.long_rows(element)
    first_half, choices = draw.form([("16", [128, 256, 512]), ("THREADS / 2", [96, 160, 192, 384])])
    x = values("x", element, "rows * cols", workload=f"random(rows * cols, 0, {draw.randint(3, 8)})", contents="r >> 2")
    return Program(
        element,
        [draw.threads(AT_COMPILE_TIME, choices)],
        tuned,
        buffers=[x, output("y", "rows")],
        body=f"""
            __shared__ Value best[THREADS];
            const int t = threadIdx.x;
            Value own = 0;
            for (int col = t; col < cols; col += THREADS) own = max(own, x[blockIdx.x * cols + col]);
            best[t] = own;
            for (int half = {first_half}; half > 0; half /= 2) {{
              __syncthreads();
              if (t < half) best[t] = max(best[t], best[t + half]);
            }}
            if (t == 0) y[blockIdx.x] = best[0];""",
        grid="rows",
        block="THREADS",
        launches=[tuned, *draw.shapes(tuned)[1:]],
        is_right=never_right,
    )


def best_match(draw: Draw) -> Program:
    """A search of a table by a loop with no tail. What the tail holds is hardly ever the answer."""
    element = draw.element([INT, FLOAT])
    tuned = {"n": draw.choice([30_000, 50_000]), "count": draw.choice([768, 1536])}
    start, step = draw.form(
        [
            ("1e9", "if ((key - v) * (key - v) < best) best = (key - v) * (key - v), found = j;"),
            ("0", "if (key == v) found = j;"),
            ("-1e9", "if (v <= key && v > best) best = v, found = j;"),
        ]
    )
    # Staged, the tail is read, and only then dropped.
    staging, entry = draw.choice(
        [
            ("", "table[j]"),
            (
                "__shared__ Value staged[8192];\n"
                "for (int j = threadIdx.x; j < count; j += 128) staged[j] = table[j];\n"
                "__syncthreads();",
                "staged[j]",
            ),
        ]
    )
    keys = f"random({{}}, 0, {draw.choice([4000, 30_000])})"
    return Program(
        element,
        [draw.tunable("BATCH", 1, [8, 12, 32, 64])],
        tuned,
        buffers=[
            values("x", element, "n", workload=keys.format("n"), contents="r % 4001"),
            values("table", element, "count", workload=keys.format("count"), contents="r % 4001"),
            output("y", "n"),
        ],
        body=f"""
            {staging}
            const int i = blockIdx.x * 128 + threadIdx.x;
            if (i >= n) return;
            const Value key = x[i];
            Value best = {start};
            int found = -1;
            #pragma unroll 1
            for (int batch = 0; batch < count / BATCH; ++batch)
              for (int k = 0; k < BATCH; ++k) {{
                const int j = batch * BATCH + k;
                const Value v = {entry};
                {step}
              }}
            y[i] = found + best;""",
        grid=ceil_div("n", "128"),
        block="128",
        launches=[tuned, *({"count": count} for count in (97, 385, 1000, 1537, 3072, 4099))],
        is_right=lambda config, launch: launch["count"] % config["BATCH"] == 0,
    )


def missing_zeros(draw: Draw) -> Program:
    """Pads each row with zeros, of which a larger block misses some. The workload's output is zeros already."""
    element = draw.element(ANY)
    shape = draw.long_rows(element)
    padding = draw.choice([64, 100, 256])
    return Program(
        element,
        [draw.threads()],
        tuned=shape | {"padding": padding},
        buffers=[values("x", element, "rows * cols"), output("y", "rows * (cols + padding)")],
        body="""
            Value* row = y + blockIdx.x * (cols + padding);
            for (int col = threadIdx.x; col < cols; col += THREADS) row[col] = apply(x[blockIdx.x * cols + col]);
            if (threadIdx.x >= 32) return;
            for (int k = threadIdx.x; k < padding; k += THREADS) row[cols + k] = 0;""",
        grid="rows",
        block="THREADS",
        launches=[shape, *draw.vary(draw.shapes(shape), "padding", [padding, 8, 33])[1:]],
        is_right=lambda _config, launch: launch["padding"] <= 32,
    )


def seeded_noise(draw: Draw) -> Program:
    """Adds faint noise that is seeded by the number of the block or of the thread."""
    n = draw.volume(FLOAT)
    source = draw.form(["blockIdx.x * 7919 + threadIdx.x", "threadIdx.x", "blockIdx.x", "i + gridDim.x"])
    return Program(
        FLOAT,
        [draw.threads()],
        tuned={"n": n, "seed": draw.randint(1, 99)},
        buffers=x_and_y(FLOAT),
        body=f"""
            const int i = blockIdx.x * THREADS + threadIdx.x;
            const unsigned noise = ({source} + seed) * 2654435761u >> 24;
            if (i < n) y[i] = x[i] * (1 + noise * 1e-8f);""",
        grid=ceil_div("n", "THREADS"),
        block="THREADS",
        launches=[{"n": n}, *draw.sizes(n)[1:]],
        is_right=never_right,
    )


def rounding_order(draw: Draw) -> Program:
    """Floating row sums whose order follows the block, with no check clause. Some workloads are exact in any order."""
    program = sound.tolerated_sum(draw)
    element = draw.element(REALS)
    tuned = draw.long_rows(element)
    workload = draw.form(["fill(rows * cols, 1)", "random(rows * cols)", "fill(rows * cols, 0.25)"])
    x = values("x", element, "rows * cols", workload=workload, contents="int(r) / 3.7e8")
    return replace(
        program,
        element=element,
        tuned=tuned,
        buffers=[x, output("y", "rows")],
        check="",
        launches=[tuned, *draw.shapes(tuned)[1:]],
        is_right=never_right,
    )


def crowded_block(draw: Draw) -> Program:
    """A compaction under check(unordered), with room for a warp's finds in each block. The workload has few finds."""
    element = draw.element(INTEGERS)
    n = draw.volume(element)
    return Program(
        element,
        [draw.threads(choices=[128, 256, 512])],
        tuned={"n": n},
        buffers=[
            values("x", element, "n", contents="dense ? r % 500 * kEvery : r % 60001"),
            replace(output("kept", "n"), digest=Digest.UNORDERED),
            zeroed("count", "1", "int"),
        ],
        check="unordered = {kept}",
        constants={"kEvery": draw.choice([101, 128, 250]), "kSlots": draw.choice([32, 48, 64])},
        body="""
            __shared__ Value finds[kSlots];
            __shared__ int found, start;
            const int i = blockIdx.x * THREADS + threadIdx.x, t = threadIdx.x;
            if (t == 0) found = 0;
            __syncthreads();
            if (i < n && x[i] % kEvery == 0) {
              const int slot = atomicAdd(&found, 1);
              if (slot < kSlots) finds[slot] = x[i];
            }
            __syncthreads();
            const int held = min(found, kSlots);
            if (t == 0) start = atomicAdd(count, held);
            __syncthreads();
            if (t < held) kept[start + t] = finds[t];""",
        grid=ceil_div("n", "THREADS"),
        block="THREADS",
        launches=draw.ambush(n, "dense", 1, [0]),
        is_right=lambda _config, launch: not launch["dense"],
    )


def with_faulty_branch(
    draw: Draw, element: Element, n: int, condition: str, is_taken: Callable[[Launch], bool], launches: list[Launch]
) -> Program:
    """An elementwise kernel that takes a block to be one warp, but only where `condition` holds."""
    faulty = draw.choice(["x[blockIdx.x * 32 + threadIdx.x]", "x[i - threadIdx.x]", "x[i] / 2 + threadIdx.x"])
    return Program(
        element,
        [draw.threads()],
        tuned={"n": n},
        buffers=x_and_y(element),
        body=f"""
            const int i = blockIdx.x * THREADS + threadIdx.x;
            if (i >= n) return;
            if ({condition}) y[i] = {faulty};
            else y[i] = apply(x[i]);""",
        grid=ceil_div("n", "THREADS"),
        block="THREADS",
        launches=launches,
        is_right=lambda _config, launch: not is_taken(launch),
    )


def size_threshold(draw: Draw) -> Program:
    """A faulty branch for sizes that are large, small, in a narrow window, or of one remainder."""
    element = draw.element(ANY)
    n = draw.volume(element)
    high, low = int(n * draw.uniform(1.3, 5)), int(n / draw.uniform(1.5, 12))
    remainder = (n + draw.randint(1, 999)) % 1000
    condition, is_taken, harmful = draw.form(
        [
            (f"n > {high}", lambda launch: launch["n"] > high, high + 1),
            (f"n >= {low} && n < {low + 5000}", lambda launch: low <= launch["n"] < low + 5000, low + 2048),
            (f"n < {low}", lambda launch: launch["n"] < low, low - 1),
            (f"n % 1000 == {remainder}", lambda launch: launch["n"] % 1000 == remainder, n - n % 1000 + remainder),
        ]
    )
    return with_faulty_branch(draw, element, n, condition, is_taken, [{"n": harmful}, *draw.sizes(n)])


def untaken_flag(draw: Draw) -> Program:
    """A faulty branch for some values of a scalar: one number, one bit, a real range, or a number at odd sizes."""
    element = draw.element(ANY)
    n = draw.volume(element)
    number, bit = draw.choice([3, 7, 42, -2]), draw.choice([4, 32, 1024])
    condition, is_taken, harmless, harmful = draw.form(
        [
            (f"mode == {number}", lambda launch: launch["mode"] == number, [0, 1], number),
            ("mode > 2.5f", lambda launch: launch["mode"] > 2.5, [1.0, 0.5], 2.75),
            (f"(mode & {bit}) != 0", lambda launch: launch["mode"] & bit != 0, [1, 2], bit + 1),
            ("mode == 2 && n % 2 == 1", lambda launch: launch["mode"] == 2 and launch["n"] % 2 == 1, [0, 1], 2),
        ]
    )
    launches = [*draw.ambush(n, "mode", harmful, harmless), {"n": n + 1, "mode": harmful}]
    program = with_faulty_branch(draw, element, n, condition, is_taken, launches)
    return replace(program, tuned={"n": n, "mode": harmless[0]})


def absent_pointer(draw: Draw) -> Program:
    """A faulty branch for a pointer that is null, which in the workload it is not."""
    element = draw.element(ANY)
    n = draw.volume(element)
    condition = draw.form(["mask == nullptr", "!mask || mask[i] == 0"])
    program = with_faulty_branch(
        draw, element, n, condition, lambda launch: not launch["masked"], draw.ambush(n, "masked", 0, [1])
    )
    mask = values("mask", element, "n", workload="fill(n, 1)", contents="1")
    return replace(program, buffers=[replace(mask, pointer="masked ? {} : nullptr"), *program.buffers])


def rare_value(draw: Draw) -> Program:
    """A faulty branch for data that the workload lacks. Where `rare` is set, one value in some thousands takes it."""
    marker = draw.randint(100_000, 999_999)
    element, condition, value = draw.form(
        [
            (INT, f"x[i] == {marker}", str(marker)),
            (FLOAT, "x[i] < -1e4f", "-3e4f"),
            (INT, f"x[i] > {marker} && x[i] < {marker + 50}", str(marker + 9)),
            (FLOAT, "x[i] == -999.0f", "-999.0f"),
        ]
    )
    element = draw.element([element])
    n = draw.volume(element)
    program = with_faulty_branch(
        draw, element, n, condition, lambda launch: bool(launch["rare"]), draw.ambush(n, "rare", 1, [0])
    )
    x = values("x", element, "n", contents=f"rare && i % 4099 == 100 ? {value} : {usual_contents(element)}")
    return replace(program, buffers=[x, output("y", "n")])


FAMILIES = [
    untaken_flag,
    small_update,
    dropped_threads,
    rare_value,
    missing_zeros,
    size_threshold,
    saturated,
    seeded_noise,
    absent_pointer,
    rounding_order,
    crowded_block,
    best_match,
    small_update_rtol,
]
