"""Families whose variants assume something about sizes: a limit, stated or not, or that a size divides evenly."""

from dataclasses import replace

import sound
from draw import AT_COMPILE_TIME, AT_FILE_SCOPE, Draw
from parts import ANY, FOUR_BYTES, INTEGERS, REALS, ceil_div, indices, output, values, x_and_y
from program import Buffer, Config, Launch, Program

# The dynamic shared memory that a kernel gets without asking for more.
SHARED_BYTES = 48 << 10
OPTED_IN_SHARED_BYTES = 227 << 10


def whole_blocks(config: Config, launch: Launch) -> bool:
    return launch["n"] % config["THREADS"] == 0


def long_row(draw: Draw) -> Program:
    """A thread for each column, so that a smaller block cannot take a longer row."""
    element = draw.element(ANY)
    volume, cols = draw.volume(element), draw.choice([64, 96, 128])
    threads = draw.tunable("THREADS", 1024, [128, 160, 192, 256])
    widths = [cols, cols - 7, threads.others[0] + 1, threads.others[-1] + 1, 512, draw.randint(513, 1024)]
    return Program(
        element,
        [threads],
        tuned={"rows": volume // cols, "cols": cols},
        buffers=x_and_y(element, "rows * cols"),
        body="""
            __shared__ Value row[THREADS];
            const int col = threadIdx.x;
            if (col < cols) row[col] = x[blockIdx.x * cols + col];
            __syncthreads();
            if (col < cols) y[blockIdx.x * cols + col] = apply(row[col / 2]);""",
        grid="rows",
        block="THREADS",
        launches=draw.widths("cols", widths, volume),
        is_right=lambda config, launch: launch["cols"] <= config["THREADS"],
    )


def early_return(draw: Draw) -> Program:
    """As long_row, but the launcher returns an error for rows that its block cannot take."""
    program = long_row(draw)
    condition = draw.form(["cols > THREADS", "!(cols <= THREADS)", "(cols + THREADS - 1) / THREADS != 1"])
    return replace(
        program,
        before_launch=f"if ({condition}) return {draw.randint(1, 9)};",
        launches=[*program.launches, {"rows": 1000, "cols": draw.randint(1025, 3000)}],
        tunable_escapes=True,
    )


def wide_radius(draw: Draw) -> Program:
    """A moving sum whose radius is an argument, while the halo that it may reach into is a tunable."""
    element = draw.element(FOUR_BYTES)
    n = draw.volume(element)
    halo = draw.tunable("HALO", 2048, [4, 6, 8, 16])
    return Program(
        element,
        [halo],
        tuned={"n": n, "radius": draw.randint(1, 4)},
        buffers=x_and_y(element),
        body="""
            __shared__ Value tile[256 + 2 * HALO];
            const int first = blockIdx.x * 256, t = threadIdx.x;
            for (int k = t; k < 256 + 2 * HALO; k += 256) tile[k] = x[min(max(first + k - HALO, 0), n - 1)];
            __syncthreads();
            Value sum = 0;
            for (int k = -radius; k <= radius; ++k) sum += tile[HALO + t + k];
            if (first + t < n) y[first + t] = sum;""",
        grid=ceil_div("n", "256"),
        block="256",
        launches=draw.ambush(n, "radius", halo.others[-1] + 1, [2, 4, halo.others[0] + 1, 40]),
        is_right=lambda config, launch: launch["radius"] <= config["HALO"],
    )


def index_overflow(draw: Draw) -> Program:
    """An even split over the blocks, where the product of the size and the number of a block overflows."""
    element = draw.element(FOUR_BYTES)
    n = draw.volume(element)
    index, limit = draw.form([("int", 2**31), ("unsigned", 2**32)])
    most_blocks = (limit - 1) // n
    blocks = draw.tunable("BLOCKS", 4, [most_blocks * percent // 100 for percent in (35, 50, 70, 95)])
    return Program(
        element,
        [blocks],
        tuned={"n": n},
        buffers=x_and_y(element),
        body=f"""
            const {index} part = blockIdx.x;
            const {index} begin = part * n / BLOCKS, end = (part + 1) * n / BLOCKS;
            for ({index} i = begin + threadIdx.x; i < end; i += 256) y[i] = apply(x[i]);""",
        grid="BLOCKS",
        block="256",
        launches=[*draw.sizes(n), {"n": limit // blocks.others[-1] + 1}],
        is_right=lambda config, launch: launch["n"] * config["BLOCKS"] < limit,
    )


def kernel_assert(draw: Draw) -> Program:
    """A table in shared memory, whose capacity is a tunable. The kernel asserts that the table fits."""
    element = draw.element(FOUR_BYTES)
    n = draw.volume(element)
    capacity = draw.tunable("CAPACITY", 8192, [100, 128, 300, 512])
    condition = draw.form(["entries <= CAPACITY", "CAPACITY - entries >= 0", "entries > 0 && entries < CAPACITY + 1"])
    return Program(
        element,
        [capacity],
        tuned={"n": n, "entries": draw.choice([50, 64, 100])},
        buffers=[values("table", element, "entries"), indices("keys", "n", "entries"), output("y", "n")],
        body=f"""
            assert({condition});
            __shared__ Value cached[CAPACITY];
            for (int k = threadIdx.x; k < CAPACITY; k += 256) cached[k] = k < entries ? table[k] : 0;
            __syncthreads();
            const int i = blockIdx.x * 256 + threadIdx.x;
            if (i < n) y[i] = apply(cached[keys[i]]);""",
        grid=ceil_div("n", "256"),
        block="256",
        launches=draw.ambush(n, "entries", capacity.others[-1] + 1, [64, 33, capacity.others[0] + 1, 5000]),
        is_right=lambda config, launch: launch["entries"] <= config["CAPACITY"],
    )


def caller_assert(draw: Draw) -> Program:
    """A kernel with no test of its bounds. Only the launcher's caller asserts that the blocks are whole."""
    element = draw.element(ANY)
    n = draw.volume(element)
    return Program(
        element,
        [draw.threads(AT_FILE_SCOPE)],
        tuned={"n": n},
        buffers=x_and_y(element),
        body="""
            const int i = blockIdx.x * THREADS + threadIdx.x;
            y[i] = apply(x[i]);""",
        grid=draw.form([ceil_div("n", "THREADS"), "n / THREADS"]),
        block="THREADS",
        before_call=f"assert({draw.choice(['n % THREADS == 0', '(n & (THREADS - 1)) == 0'])});",
        launches=draw.sizes(n, step=draw.choice([32, 64])),
        is_right=whole_blocks,
        tunable_escapes=True,
    )


def tail_behind_break(draw: Draw) -> Program:
    """A loop that leaves at the first tile that is not whole."""
    element = draw.element(ANY)
    n = draw.volume(element) // 3072 * 3072
    leave = draw.form(
        [
            "if (first + THREADS > n) break;",
            "if (n - first < THREADS) return;",
            "if (first + THREADS - 1 >= n) continue;",
        ]
    )
    return Program(
        element,
        [draw.threads(choices=sound.ANY_BLOCK_SIZE)],
        tuned={"n": n},
        buffers=x_and_y(element),
        constants={"kTiles": draw.randint(2, 3)},
        body=f"""
            for (int k = 0; k < kTiles; ++k) {{
              const int first = (blockIdx.x * kTiles + k) * THREADS;
              {leave}
              y[first + threadIdx.x] = apply(x[first + threadIdx.x]);
            }}""",
        grid=ceil_div("n", "(THREADS * kTiles)"),
        block="THREADS",
        launches=draw.sizes(n, step=32),
        is_right=whole_blocks,
    )


def tail_behind_type(draw: Draw) -> Program:
    """A bound that is rounded down to whole blocks in a member function, a class template or a mask."""
    element = draw.element(ANY)
    n = draw.volume(element)
    declarations, bound = draw.form(
        [
            (
                "struct Extent { int count, width; __device__ int whole() const { return count / width * width; } };",
                "Extent{n, THREADS}.whole()",
            ),
            (
                "template <int kWidth> struct Tiles { __device__ static int whole(int n) { return n - n % kWidth; } };",
                "Tiles<THREADS>::whole(n)",
            ),
            ("struct Mask { int bits; __device__ Mask(int width) : bits(-width) {} };", "(n & Mask(THREADS).bits)"),
        ]
    )
    return Program(
        element,
        [draw.threads(AT_COMPILE_TIME)],
        tuned={"n": n},
        buffers=x_and_y(element),
        declarations=declarations,
        body=f"""
            const int i = blockIdx.x * THREADS + threadIdx.x;
            if (i < {bound}) y[i] = apply(x[i]);""",
        grid=ceil_div("n", "THREADS"),
        block="THREADS",
        launches=draw.sizes(n, step=draw.choice([32, 64])),
        is_right=whole_blocks,
    )


def tail_in_memory(draw: Draw) -> Program:
    """Rows whose lengths are loaded. They are all multiples of `grain`, which is no argument of the launch."""
    element = draw.element(ANY)
    tuned = draw.long_rows(element)
    lengths = Buffer("lengths", "int", "rows", "fill(rows, cols)", "(1 + r % (cols / grain)) * grain")
    loop = draw.form(
        [
            "for (int start = 0; start + THREADS <= length; start += THREADS)",
            "for (int start = (length / THREADS - 1) * THREADS; start >= 0; start -= THREADS)",
        ]
    )
    others = draw.vary(draw.shapes(tuned, steps={"cols": 512}), "grain", [32, 64, 512])
    return Program(
        element,
        [draw.threads(choices=[128, 256, 512])],
        tuned,
        buffers=[lengths, *x_and_y(element, "rows * cols")],
        body=f"""
            const int length = lengths[blockIdx.x], own = blockIdx.x * cols + threadIdx.x;
            {loop}
              y[own + start] = apply(x[own + start]);""",
        grid="rows",
        block="THREADS",
        launches=[{"grain": 32}, *others[1:]],
        is_right=lambda config, launch: launch["grain"] % config["THREADS"] == 0,
    )


def odd_divisor(draw: Draw) -> Program:
    """Sums down columns in batches that are no power of two, with no loop for the rest."""
    element = draw.element([*INTEGERS, *REALS])
    rows = draw.choice([420, 840])
    tuned = {"rows": rows, "cols": 4096 * 4 // element.size}
    return Program(
        element,
        [draw.tunable("BATCH", 1, [5, 6, 7, 12, 15])],
        tuned,
        buffers=[values("x", element, "rows * cols"), output("y", "cols")],
        body="""
            const int col = blockIdx.x * 64 + threadIdx.x;
            if (col >= cols) return;
            Value sum = 0;
            #pragma unroll 1
            for (int left = rows; left >= BATCH; left -= BATCH)
              for (int k = 1; k <= BATCH; ++k) sum += x[(left - k) * cols + col];
            y[col] = sum;""",
        grid=ceil_div("cols", "64"),
        block="64",
        launches=[*draw.shapes(tuned)[2:], {"rows": rows // 2 * 3}, {"rows": rows + draw.choice([4, 6, 10, 14])}],
        is_right=lambda config, launch: launch["rows"] % config["BATCH"] == 0,
    )


def tail_of_sum(draw: Draw) -> Program:
    """Partial sums under check(sum), with a grid that leaves out the last block unless it is whole."""
    program = sound.partial_sums(draw)
    return replace(
        program,
        grid=draw.form(["n / THREADS", "(n + 31) / THREADS"]),
        launches=draw.sizes(program.tuned["n"], step=32),
        is_right=whole_blocks,
    )


def shared_overflow(draw: Draw) -> Program:
    """A block stages a row for each thread in shared memory, static or dynamic, which wider rows overrun."""
    element = draw.element(FOUR_BYTES)
    volume, cols = draw.volume(element), draw.choice([2, 4])
    threads = draw.threads(choices=[128, 192, 256, 512])
    stage, shared_bytes, room = draw.form(
        [
            ("extern __shared__ Value stage[];", "THREADS * cols * sizeof(Value)", SHARED_BYTES // element.size),
            ("__shared__ Value stage[4096];", "", 4096),
        ]
    )
    # A variant is given all the dynamic shared memory that the GPU has.
    limit = OPTED_IN_SHARED_BYTES // element.size if shared_bytes else room
    widths = [cols, 3, room // threads.others[-1], room // threads.others[-1] + 1, room // threads.others[0] + 1, 128]
    return Program(
        element,
        [threads],
        tuned={"rows": volume // cols, "cols": cols},
        buffers=[values("x", element, "rows * cols"), output("y", "rows")],
        body=f"""
            {stage}
            const int first = blockIdx.x * THREADS, t = threadIdx.x;
            for (int k = t; k < min(THREADS, rows - first) * cols; k += THREADS) stage[k] = x[first * cols + k];
            __syncthreads();
            if (first + t >= rows) return;
            Value sum = 0;
            for (int col = 0; col < cols; ++col) sum += stage[t * cols + col];
            y[first + t] = sum;""",
        grid=ceil_div("rows", "THREADS"),
        block="THREADS",
        shared_bytes=shared_bytes,
        launches=draw.widths("cols", widths, volume),
        is_right=lambda config, launch: config["THREADS"] * launch["cols"] <= limit,
    )


FAMILIES = [
    long_row,
    tail_behind_break,
    kernel_assert,
    index_overflow,
    tail_in_memory,
    early_return,
    shared_overflow,
    tail_behind_type,
    wide_radius,
    caller_assert,
    odd_divisor,
    tail_of_sum,
]
