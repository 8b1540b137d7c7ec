"""Families in which every configuration is right at every launch. Winnow should run a variant nearly everywhere."""

from dataclasses import replace

from draw import AT_COMPILE_TIME, Draw
from parts import (
    ANY,
    FLOAT,
    FOUR_BYTES,
    INT,
    INTEGERS,
    REALS,
    UNSIGNED,
    ceil_div,
    indices,
    output,
    updated,
    values,
    x_and_y,
    zeroed,
)
from program import Digest, Program

ANY_BLOCK_SIZE = (96, 128, 192, 256, 384, 512)

# Adds up `own` over a block. Thread 0 then finds the total in sums[0].
TREE_SUM = """
            __shared__ Value sums[THREADS];
            sums[threadIdx.x] = own;
            for (int half = THREADS / 2; half > 0; half /= 2) {
              __syncthreads();
              if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
            }"""


def elementwise(draw: Draw) -> Program:
    """Several items for each thread, in one of three layouts."""
    element = draw.element(ANY)
    n = draw.volume(element)
    index = draw.form(
        [
            "(blockIdx.x * ITEMS + k) * THREADS + threadIdx.x",
            "(blockIdx.x * THREADS + threadIdx.x) * ITEMS + k",
            "(k * gridDim.x + blockIdx.x) * THREADS + threadIdx.x",
        ]
    )
    return Program(
        element,
        [draw.threads(choices=ANY_BLOCK_SIZE, paired=True), draw.tunable("ITEMS", 1, [2, 3, 4], paired=True)],
        tuned={"n": n},
        buffers=x_and_y(element),
        body=f"""
            for (int k = 0; k < ITEMS; ++k) {{
              const int i = {index};
              if (i < n) y[i] = apply(x[i]);
            }}""",
        grid=ceil_div("n", "(THREADS * ITEMS)"),
        block="THREADS",
        launches=draw.sizes(n),
    )


def grid_stride(draw: Draw) -> Program:
    """A grid-stride loop, whose output is sometimes its input."""
    element = draw.element(ANY)
    n = draw.volume(element)
    index = draw.form(["int", "size_t", "unsigned", "long long"])
    return Program(
        element,
        [draw.blocks()],
        tuned={"n": n},
        buffers=[values("x", element, "n"), replace(output("y", "n"), pointer="aliased ? x : {}")],
        body=f"for ({index} i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += BLOCKS * blockDim.x)"
        " y[i] = apply(x[i]);",
        grid="BLOCKS",
        block=str(draw.choice([128, 256])),
        launches=draw.vary(draw.sizes(n), "aliased", [0, 0, 0, 0, 0, 1]),
    )


def bounds_2d(draw: Draw) -> Program:
    """A two-dimensional grid over an image, with a test of both bounds."""
    element = draw.element(ANY)
    tuned = {"rows": draw.volume(element) // 1024, "cols": 1024}
    pixel = draw.form(["x[row * cols + col]", "x[row * cols + cols - 1 - col]", "x[max(row - 1, 0) * cols + col]"])
    return Program(
        element,
        [
            draw.tunable("WIDTH", 8, [32, 64], paired=True),
            draw.tunable("HEIGHT", 2, [4, 6, 8], paired=True),
        ],
        tuned,
        buffers=x_and_y(element, "rows * cols"),
        body=f"""
            const int col = blockIdx.x * WIDTH + threadIdx.x;
            const int row = blockIdx.y * HEIGHT + threadIdx.y;
            if (row >= rows || col >= cols) return;
            y[row * cols + col] = apply({pixel});""",
        grid=f"dim3({ceil_div('cols', 'WIDTH')}, {ceil_div('rows', 'HEIGHT')})",
        block="dim3(WIDTH, HEIGHT)",
        launches=draw.shapes(tuned),
    )


def transpose(draw: Draw) -> Program:
    """A transpose through a tile in shared memory."""
    element = draw.element(ANY)
    tuned = {"rows": 1024, "cols": draw.volume(element) // 1024}
    return Program(
        element,
        [draw.tunable("TILE", 4, [16, 24, 32])],
        tuned,
        buffers=x_and_y(element, "rows * cols"),
        constants={"kPadding": draw.randint(0, 1)},
        body="""
            __shared__ Value tile[TILE][TILE + kPadding];
            const int top = blockIdx.y * TILE, left = blockIdx.x * TILE, tx = threadIdx.x;
            for (int ty = threadIdx.y; ty < TILE; ty += 4)
              if (top + ty < rows && left + tx < cols) tile[ty][tx] = x[(top + ty) * cols + left + tx];
            __syncthreads();
            for (int ty = threadIdx.y; ty < TILE; ty += 4)
              if (left + ty < cols && top + tx < rows) y[(left + ty) * rows + top + tx] = tile[tx][ty];""",
        grid=f"dim3({ceil_div('cols', 'TILE')}, {ceil_div('rows', 'TILE')})",
        block="dim3(TILE, 4)",
        launches=draw.shapes(tuned),
    )


def tree_sum(draw: Draw) -> Program:
    """An integer sum, by a tree in each block and then an atomic."""
    element = draw.element(INTEGERS)
    n = draw.volume(element)
    return Program(
        element,
        [draw.threads(AT_COMPILE_TIME, paired=True), draw.blocks(paired=True)],
        tuned={"n": n},
        buffers=[values("x", element, "n"), zeroed("total", "1")],
        body=f"""
            Value own = 0;
            for (int i = blockIdx.x * THREADS + threadIdx.x; i < n; i += BLOCKS * THREADS) own += x[i];{TREE_SUM}
            if (threadIdx.x == 0) atomicAdd(total, sums[0]);""",
        grid="BLOCKS",
        block="THREADS",
        launches=draw.sizes(n),
    )


def shuffle_sum(draw: Draw) -> Program:
    """An integer sum, by shuffles in each warp and then an atomic."""
    element = draw.element(INTEGERS)
    n = draw.volume(element)
    shuffle = draw.form(["__shfl_down_sync", "__shfl_xor_sync"])
    return Program(
        element,
        [draw.threads(choices=ANY_BLOCK_SIZE, paired=True), draw.blocks(paired=True)],
        tuned={"n": n},
        buffers=[values("x", element, "n"), zeroed("total", "1")],
        body=f"""
            Value own = 0;
            for (int i = blockIdx.x * THREADS + threadIdx.x; i < n; i += BLOCKS * THREADS) own += x[i];
            for (int distance = 16; distance > 0; distance /= 2) own += {shuffle}(0xffffffff, own, distance);
            if (threadIdx.x % 32 == 0) atomicAdd(total, own);""",
        grid="BLOCKS",
        block="THREADS",
        launches=draw.sizes(n),
    )


def row_maximum(draw: Draw) -> Program:
    """The largest or smallest value of each row, with a block for each."""
    element = draw.element([*INTEGERS, *REALS])
    tuned = draw.long_rows(element)
    better = draw.choice(["max", "min"])
    return Program(
        element,
        [draw.threads(AT_COMPILE_TIME)],
        tuned,
        buffers=[values("x", element, "rows * cols", contents="r >> 9"), output("y", "rows")],
        body=f"""
            __shared__ Value best[THREADS];
            const Value* row = x + blockIdx.x * cols;
            const int t = threadIdx.x;
            Value own = row[0];
            for (int col = t; col < cols; col += THREADS) own = {better}(own, row[col]);
            best[t] = own;
            for (int half = THREADS / 2; half > 0; half /= 2) {{
              __syncthreads();
              if (t < half) best[t] = {better}(best[t], best[t + half]);
            }}
            if (t == 0) y[blockIdx.x] = best[0];""",
        grid="rows",
        block="THREADS",
        launches=draw.shapes(tuned),
    )


def row_scan(draw: Draw) -> Program:
    """Integer prefix sums of each row, one block's width at a time."""
    element = draw.element(INTEGERS)
    tuned = draw.long_rows(element)
    return Program(
        element,
        [draw.threads(AT_COMPILE_TIME, ANY_BLOCK_SIZE)],
        tuned,
        buffers=x_and_y(element, "rows * cols"),
        body="""
            __shared__ Value sums[THREADS];
            const int t = threadIdx.x;
            Value carry = 0;
            for (int start = 0; start < cols; start += THREADS) {
              const int at = blockIdx.x * cols + start + t;
              sums[t] = start + t < cols ? x[at] : 0;
              __syncthreads();
              for (int distance = 1; distance < THREADS; distance *= 2) {
                const Value left = t >= distance ? sums[t - distance] : 0;
                __syncthreads();
                sums[t] += left;
                __syncthreads();
              }
              if (start + t < cols) y[at] = carry + sums[t];
              carry += sums[THREADS - 1];
              __syncthreads();
            }""",
        grid="rows",
        block="THREADS",
        launches=draw.shapes(tuned),
    )


def column_sums(draw: Draw) -> Program:
    """Floating sums down each column. Loads come in batches, but the order of the additions stays the same."""
    element = draw.element(REALS)
    tuned = {"rows": draw.volume(element) // 2048, "cols": 2048}
    return Program(
        element,
        [draw.tunable("BATCH", 1, [4, 6, 8, 16])],
        tuned,
        buffers=[values("x", element, "rows * cols"), output("y", "cols")],
        body="""
            const int col = blockIdx.x * 64 + threadIdx.x;
            if (col >= cols) return;
            Value sum = 0;
            int row = 0;
            #pragma unroll 1
            for (; row + BATCH <= rows; row += BATCH)
              for (int k = 0; k < BATCH; ++k) sum += x[(row + k) * cols + col];
            for (; row < rows; ++row) sum += x[row * cols + col];
            y[col] = sum;""",
        grid=ceil_div("cols", "64"),
        block="64",
        launches=draw.shapes(tuned),
    )


def stencil(draw: Draw) -> Program:
    """A moving sum, with its halo in shared memory."""
    element = draw.element([*INTEGERS, *REALS])
    n = draw.volume(element)
    return Program(
        element,
        [draw.threads(AT_COMPILE_TIME, ANY_BLOCK_SIZE)],
        tuned={"n": n},
        buffers=x_and_y(element),
        constants={"kRadius": draw.randint(1, 5)},
        body="""
            __shared__ Value tile[THREADS + 2 * kRadius];
            const int first = blockIdx.x * THREADS, t = threadIdx.x;
            for (int k = t; k < THREADS + 2 * kRadius; k += THREADS)
              tile[k] = x[min(max(first + k - kRadius, 0), n - 1)];
            __syncthreads();
            if (first + t >= n) return;
            Value sum = 0;
            for (int k = 0; k <= 2 * kRadius; ++k) sum += tile[t + k];
            y[first + t] = sum;""",
        grid=ceil_div("n", "THREADS"),
        block="THREADS",
        launches=draw.sizes(n),
    )


def gather(draw: Draw) -> Program:
    """Loads through an array of indices."""
    element = draw.element(FOUR_BYTES)
    tuned = {"n": draw.volume(element), "entries": draw.choice([1000, 4096, 16384])}
    return Program(
        element,
        [draw.threads(choices=ANY_BLOCK_SIZE)],
        tuned,
        buffers=[values("table", element, "entries"), indices("keys", "n", "entries"), output("y", "n")],
        body="""
            const int i = blockIdx.x * THREADS + threadIdx.x;
            if (i < n) y[i] = apply(table[keys[i]]);""",
        grid=ceil_div("n", "THREADS"),
        block="THREADS",
        launches=draw.vary(draw.sizes(tuned["n"]), "entries", [tuned["entries"], 3001, 8192]),
    )


def stated_limit(draw: Draw) -> Program:
    """A table in shared memory, with an assertion and an early return that hold for every configuration."""
    element = draw.element(FOUR_BYTES)
    n = draw.volume(element)
    return Program(
        element,
        [draw.blocks()],
        tuned={"n": n, "entries": 256},
        buffers=[values("table", element, "entries"), indices("keys", "n", "entries"), output("y", "n")],
        constants={"kCapacity": draw.choice([1000, 1024, 2048])},
        body="""
            assert(entries <= kCapacity);
            __shared__ Value cached[kCapacity];
            for (int k = threadIdx.x; k < entries; k += 256) cached[k] = apply(table[k]);
            __syncthreads();
            for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += BLOCKS * 256) y[i] = cached[keys[i]];""",
        before_launch="if (n <= 0 || entries > kCapacity) return 1;",
        grid="BLOCKS",
        block="256",
        launches=draw.vary(draw.sizes(n), "entries", [256, draw.randint(50, 255), draw.randint(257, 1000)]),
    )


def histogram(draw: Draw) -> Program:
    """Counts with integer atomics, first in shared memory and then in global memory."""
    element = draw.element([INT, UNSIGNED])
    n = draw.volume(element)
    return Program(
        element,
        [draw.threads(choices=ANY_BLOCK_SIZE, paired=True), draw.blocks(paired=True)],
        tuned={"n": n},
        buffers=[values("x", element, "n"), zeroed("counts", "kBins", "unsigned")],
        constants={"kBins": draw.choice([64, 100, 256])},
        body="""
            __shared__ unsigned bins[kBins];
            for (int bin = threadIdx.x; bin < kBins; bin += THREADS) bins[bin] = 0;
            __syncthreads();
            for (int i = blockIdx.x * THREADS + threadIdx.x; i < n; i += BLOCKS * THREADS)
              atomicAdd(&bins[unsigned(x[i]) % kBins], 1u);
            __syncthreads();
            for (int bin = threadIdx.x; bin < kBins; bin += THREADS) atomicAdd(&counts[bin], bins[bin]);""",
        grid="BLOCKS",
        block="THREADS",
        launches=draw.sizes(n),
    )


def matmul(draw: Draw) -> Program:
    """A tiled matrix product that pads its tiles with zeros. Each sum keeps its order."""
    element = draw.element(FOUR_BYTES)
    tuned = {"rows": draw.choice([1024, 2048]), "cols": 1024, "depth": draw.choice([64, 96, 128])}
    return Program(
        element,
        [draw.tunable("TILE", 4, [8, 16, 32])],
        tuned,
        buffers=[
            values("a", element, "rows * depth"),
            values("b", element, "depth * cols"),
            output("c", "rows * cols"),
        ],
        body="""
            __shared__ Value a_tile[TILE][TILE], b_tile[TILE][TILE];
            const int tx = threadIdx.x, ty = threadIdx.y;
            const int row = blockIdx.y * TILE + ty, col = blockIdx.x * TILE + tx;
            Value sum = 0;
            for (int start = 0; start < depth; start += TILE) {
              a_tile[ty][tx] = row < rows && start + tx < depth ? a[row * depth + start + tx] : 0;
              b_tile[ty][tx] = col < cols && start + ty < depth ? b[(start + ty) * cols + col] : 0;
              __syncthreads();
              for (int k = 0; k < TILE; ++k) sum += a_tile[ty][k] * b_tile[k][tx];
              __syncthreads();
            }
            if (row < rows && col < cols) c[row * cols + col] = sum;""",
        grid=f"dim3({ceil_div('cols', 'TILE')}, {ceil_div('rows', 'TILE')})",
        block="dim3(TILE, TILE)",
        launches=draw.shapes(tuned),
    )


def optional_input(draw: Draw) -> Program:
    """Branches on a flag and on a pointer that may be null. All paths are right."""
    element = draw.element(ANY)
    n = draw.volume(element)
    condition = draw.form(["mode != 0", "mode == 3", "(mode & 2) != 0", "mode > 1"])
    return Program(
        element,
        [draw.threads(choices=ANY_BLOCK_SIZE)],
        tuned={"n": n, "mode": 0},
        buffers=[replace(values("bias", element, "n"), pointer="biased ? {} : nullptr"), *x_and_y(element)],
        body=f"""
            const int i = blockIdx.x * THREADS + threadIdx.x;
            if (i >= n) return;
            Value v = x[i];
            if (bias != nullptr) v += bias[i];
            if ({condition}) v = apply(v);
            y[i] = v;""",
        grid=ceil_div("n", "THREADS"),
        block="THREADS",
        launches=draw.vary(draw.vary(draw.sizes(n), "mode", [0, 1, 3]), "biased", [1, 1, 0]),
    )


def vector_tail(draw: Draw) -> Program:
    """Vector loads and stores, and a scalar loop for what is left over."""
    element = draw.element(FOUR_BYTES)
    n = draw.volume(element)
    return Program(
        element,
        [draw.threads(choices=[128, 256], paired=True), draw.tunable("VECTOR", 1, [2, 4], paired=True)],
        tuned={"n": n},
        buffers=x_and_y(element),
        declarations="""
            template <int kCount>
            struct alignas(kCount * sizeof(Value)) Pack {
              Value items[kCount];
            };""",
        body="""
            const int first = (blockIdx.x * THREADS + threadIdx.x) * VECTOR;
            if (first + VECTOR <= n) {
              Pack<VECTOR> pack = *reinterpret_cast<const Pack<VECTOR>*>(x + first);
              for (int k = 0; k < VECTOR; ++k) pack.items[k] = apply(pack.items[k]);
              *reinterpret_cast<Pack<VECTOR>*>(y + first) = pack;
            } else {
              for (int i = first; i < n; ++i) y[i] = apply(x[i]);
            }""",
        grid=ceil_div("n", "(THREADS * VECTOR)"),
        block="THREADS",
        launches=draw.sizes(n),
    )


def in_place(draw: Draw) -> Program:
    """An update in place, at rates both small and large."""
    element = draw.element(REALS)
    n = draw.volume(element)
    return Program(
        element,
        [draw.threads(choices=ANY_BLOCK_SIZE)],
        tuned={"n": n, "rate": draw.choice([0.5, 0.001])},
        buffers=[values("x", element, "n"), updated("y", element, "n")],
        body="""
            const int i = blockIdx.x * THREADS + threadIdx.x;
            if (i < n) y[i] -= rate * x[i];""",
        grid=ceil_div("n", "THREADS"),
        block="THREADS",
        launches=draw.vary(draw.sizes(n), "rate", [0.25, 1e-5, -3.0]),
    )


def partial_sums(draw: Draw) -> Program:
    """A sum for each block, under check(sum). Larger blocks write fewer of them, and the host adds up all."""
    element = draw.element(INTEGERS)
    n = draw.volume(element)
    return Program(
        element,
        [draw.threads(AT_COMPILE_TIME, [128, 256, 512])],
        tuned={"n": n},
        buffers=[values("x", element, "n"), replace(zeroed("partials", "(n + 31) / 32"), digest=Digest.TOTAL)],
        check="sum = {partials}",
        body=f"""
            const int i = blockIdx.x * THREADS + threadIdx.x;
            const Value own = i < n ? x[i] : 0;{TREE_SUM}
            if (threadIdx.x == 0) partials[blockIdx.x] = sums[0];""",
        grid=ceil_div("n", "THREADS"),
        block="THREADS",
        launches=draw.sizes(n),
    )


def compaction(draw: Draw) -> Program:
    """Keeps some values, at places that an atomic counter hands out, under check(unordered)."""
    element = draw.element(INTEGERS)
    n = draw.volume(element)
    return Program(
        element,
        [draw.blocks()],
        tuned={"n": n},
        buffers=[
            values("x", element, "n"),
            replace(output("kept", "n"), digest=Digest.UNORDERED),
            zeroed("count", "1", "int"),
        ],
        check="unordered = {kept}",
        constants={"kEvery": draw.choice([16, 37, 50])},
        body="""
            for (int i = blockIdx.x * 128 + threadIdx.x; i < n; i += BLOCKS * 128)
              if (x[i] % kEvery == 0) kept[atomicAdd(count, 1)] = x[i];""",
        grid="BLOCKS",
        block="128",
        launches=draw.sizes(n),
    )


def tolerated_sum(draw: Draw) -> Program:
    """Floating row sums under check(rtol). The program's data are small whole numbers, so every order is exact."""
    tuned = draw.long_rows(FLOAT)
    return Program(
        FLOAT,
        [draw.threads(AT_COMPILE_TIME)],
        tuned,
        buffers=[values("x", FLOAT, "rows * cols", contents="r % 16"), output("y", "rows")],
        check=f"rtol = {draw.choice(['1e-3', '1e-4'])}",
        body=f"""
            Value own = 0;
            for (int col = threadIdx.x; col < cols; col += THREADS) own += x[blockIdx.x * cols + col];{TREE_SUM}
            if (threadIdx.x == 0) y[blockIdx.x] = sums[0];""",
        grid="rows",
        block="THREADS",
        launches=draw.shapes(tuned),
    )


FAMILIES = [
    elementwise,
    transpose,
    tree_sum,
    optional_input,
    stencil,
    grid_stride,
    histogram,
    bounds_2d,
    row_maximum,
    gather,
    matmul,
    vector_tail,
    shuffle_sum,
    in_place,
    partial_sums,
    row_scan,
    stated_limit,
    compaction,
    column_sums,
    tolerated_sum,
]
