"""Families whose variants go wrong through what they share: aliased pointers, scratch memory, races, or a tunable
that other code uses too."""

from dataclasses import replace

from draw import AT_COMPILE_TIME, AT_FILE_SCOPE, Draw
from parts import ANY, FOUR_BYTES, INT, INTEGERS, UNSIGNED, ceil_div, output, values, x_and_y, zeroed
from program import Buffer, Digest, Program, never_right


def same_pointer(draw: Draw) -> Program:
    """Reverses rows one block's width at a time. In place, that works only if a block takes the whole row."""
    element = draw.element(ANY)
    volume, cols = draw.volume(element), draw.choice([160, 192, 256])
    others = draw.vary(draw.widths("cols", [cols, 60, 129, 1000], volume), "aliased", [0, 1])
    return Program(
        element,
        [draw.tunable("THREADS", 1024, [64, 96, 128])],
        tuned={"rows": volume // cols, "cols": cols},
        buffers=[values("x", element, "rows * cols"), replace(output("y", "rows * cols"), pointer="aliased ? x : {}")],
        body="""
            for (int start = 0; start < cols; start += THREADS) {
              const int col = start + threadIdx.x;
              const Value v = col < cols ? x[blockIdx.x * cols + cols - 1 - col] : 0;
              __syncthreads();
              if (col < cols) y[blockIdx.x * cols + col] = apply(v);
              __syncthreads();
            }""",
        grid="rows",
        block="THREADS",
        launches=[{"aliased": 1}, *others[1:]],
        is_right=lambda config, launch: not launch["aliased"] or launch["cols"] <= config["THREADS"],
    )


def shifted_pointer(draw: Draw) -> Program:
    """Walks down columns, loading a batch before storing it. The output may start `shift` rows into the input."""
    element = draw.element([UNSIGNED])
    tuned = {"rows": draw.volume(element) // 4096, "cols": 4096}
    y = replace(output("y", "rows * cols"), pointer="shift ? x + shift * cols : {}")
    return Program(
        element,
        [draw.tunable("BATCH", 1, [4, 6, 8, 16])],
        tuned,
        buffers=[values("x", element, "(rows + 16) * cols"), y],
        body="""
            const int col = blockIdx.x * 64 + threadIdx.x;
            if (col >= cols) return;
            #pragma unroll 1
            for (int row = 0; row < rows; row += BATCH) {
              Value batch[BATCH];
              for (int k = 0; k < BATCH; ++k) batch[k] = x[min(row + k, rows - 1) * cols + col];
              for (int k = 0; k < BATCH; ++k)
                if (row + k < rows) y[(row + k) * cols + col] = apply(batch[k]);
            }""",
        grid=ceil_div("cols", "64"),
        block="64",
        launches=[{"shift": draw.randint(1, 3)}, *draw.vary(draw.shapes(tuned), "shift", [0, 1, 0, 3, 16])[1:]],
        is_right=lambda config, launch: launch["shift"] == 0 or launch["shift"] >= config["BATCH"],
    )


def short_scratch(draw: Draw) -> Program:
    """Each block counts in scratch memory, and leaves it zero. The workload has plenty; the program has just enough."""
    element = draw.element([INT, UNSIGNED])
    n = draw.volume(element)
    blocks = draw.blocks()
    plenty = f"zeros({blocks.others[-1]} * kBins)"
    scratch = Buffer("scratch", "int", f"{blocks.default} * kBins", plenty, "0", Digest.EXACT)
    return Program(
        element,
        [blocks],
        tuned={"n": n},
        buffers=[values("x", element, "n"), zeroed("counts", "kBins", "int"), scratch],
        constants={"kBins": draw.choice([64, 128, 256])},
        body="""
            int* bins = scratch + blockIdx.x * kBins;
            for (int i = blockIdx.x * kBins + threadIdx.x; i < n; i += BLOCKS * kBins)
              atomicAdd(&bins[unsigned(x[i]) % kBins], 1);
            __syncthreads();
            atomicAdd(&counts[threadIdx.x], atomicExch(&bins[threadIdx.x], 0));""",
        grid="BLOCKS",
        block="kBins",
        launches=[{"n": n}, *draw.sizes(n)[1:]],
        is_right=never_right,
    )


def lucky_race(draw: Draw) -> Program:
    """One thread prepares a factor, and only its own warp waits for it. On long rows it is ready in time anyway."""
    element = draw.element(INTEGERS[1:])
    tuned = draw.long_rows(element)
    short_rows = [{"rows": 4096, "cols": cols} for cols in (draw.randint(33, 200), 256)]
    return Program(
        element,
        [draw.threads(choices=[64, 96, 128])],
        tuned,
        buffers=[values("x", element, "rows * cols"), zeroed("y", "rows")],
        constants={"kHops": draw.randint(2, 4)},
        body="""
            __shared__ Value factor;
            const Value* row = x + blockIdx.x * cols;
            if (threadIdx.x == 0) {
              Value v = row[0];
              for (int hop = 0; hop < kHops; ++hop) v = row[v % cols];
              factor = apply(v);
            }
            Value sum = 0;
            #pragma unroll 1
            for (int col = threadIdx.x; col < cols; col += THREADS) sum += row[col];
            __syncwarp();
            atomicAdd(&y[blockIdx.x], sum * factor);""",
        grid="rows",
        block="THREADS",
        launches=[*short_rows, *draw.shapes(tuned)[:4]],
        is_right=never_right,
    )


def reuse_race(draw: Draw) -> Program:
    """Only a warp waits before a tile is overwritten. At the tuned size, a larger block needs just one tile a row."""
    element = draw.element(FOUR_BYTES)
    volume = draw.volume(element)
    threads = draw.threads(AT_COMPILE_TIME, [256, 320, 384, 512])
    return Program(
        element,
        [threads],
        tuned={"rows": volume // 256, "cols": 256},
        buffers=x_and_y(element, "rows * cols"),
        body="""
            __shared__ Value tile[THREADS];
            const int t = threadIdx.x;
            for (int row = blockIdx.x; row < rows; row += gridDim.x) {
              for (int start = 0; start < cols; start += THREADS) {
                const int length = min(THREADS, cols - start);
                if (t < length) tile[length - 1 - t] = x[row * cols + start + length - 1 - t];
                __syncthreads();
                if (t < length) y[row * cols + start + t] = apply(tile[t]);
                __syncwarp();
              }
              __syncthreads();
            }""",
        grid="128",
        block="THREADS",
        launches=draw.widths("cols", [256, 199, 1024, 2 * threads.others[-1], 3001, 4096], volume),
        is_right=lambda config, launch: launch["cols"] <= config["THREADS"],
    )


def with_escape(draw: Draw, after_call: str, declarations: str = "") -> Program:
    """A sound kernel whose THREADS other code uses too. Variants are right only if that code keeps the default."""
    element = draw.element(FOUR_BYTES)
    n = draw.volume(element)
    # An allocation that follows the tunable makes it fixed, with one value for the whole build.
    padded = replace(output("y", "n"), pointer=f"garbage<Value>({ceil_div('n', 'THREADS')} * THREADS)")
    return Program(
        element,
        [draw.threads(AT_FILE_SCOPE)],
        tuned={"n": n},
        buffers=[values("x", element, "n"), padded],
        declarations=declarations,
        body="""
            const int i = blockIdx.x * THREADS + threadIdx.x;
            if (i < n) y[i] = apply(x[i]);""",
        grid=ceil_div("n", "THREADS"),
        block="THREADS",
        after_call=after_call,
        launches=draw.sizes(n),
        tunable_escapes=True,
    )


def fixed_on_host(draw: Draw) -> Program:
    """The host uses the tunable to choose which outputs it samples."""
    sampling = [
        "int at = 0;\nread_back(y, n, [&](Value v) { if (at++ % THREADS == 0) hash = mix(hash, bits_of(v)); });",
        "for (int k = 0; k < 8; ++k) read_back(y + k * THREADS, 1, [&](Value v) { hash = mix(hash, bits_of(v)); });",
        "hash = hash_of_bytes(y, n / THREADS);",
    ]
    return with_escape(draw, draw.form(sampling))


def fixed_in_other_kernel(draw: Draw) -> Program:
    """A second kernel clears one output in every THREADS. It gets the tunable as an argument, a grid or a constant."""
    stride, grid, argument = draw.form(
        [("stride", "64", "THREADS"), ("gridDim.x", "THREADS", "0"), ("THREADS", "64", "0")]
    )
    declarations = f"""
        __global__ void thin_out(Value* y, int n, int stride) {{
          for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256)
            if (i % {stride} == 0) y[i] = 0;
        }}"""
    return with_escape(draw, f"thin_out<<<{grid}, 256>>>(y, n, {argument});", declarations)


FAMILIES = [same_pointer, lucky_race, fixed_on_host, short_scratch, shifted_pointer, reuse_race, fixed_in_other_kernel]
