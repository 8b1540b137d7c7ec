"""How soon Winnow and Kernel Tuner each time a configuration that is within 1% of the best.

    versus_kernel_tuner.py measure FOLDER SEEDS    on an H100, with winnow on PATH and kernel_tuner and cupy installed
    versus_kernel_tuner.py report FOLDER           anywhere

Winnow runs live, from an empty cache. Kernel Tuner compiles and times each whole space once, in shards that take turns
on the GPU, and its strategies then run in its simulation mode, paying what each configuration cost. kernels/recorded
decides what is within 1%, so that neither tuner is judged by its own noise. Winnow's time is that until it has timed
such a configuration, with its start, and with the confirmation and verification that follow its search. Kernel Tuner's
leaves out its start, which is measured apart. Winnow's runs on one core go side by side, and take turns on the GPU.
"""

import contextlib
import csv
import fcntl
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import kernel_tuner
import numpy as np
from kernel_tuner.interface import strategy_map
from kernel_tuner.observers import BenchmarkObserver

KERNELS = Path(__file__).resolve().parents[2] / "kernels"
NAMES = ["transpose", "sgemm", "stencil3d", "reduce", "conv2d", "adam", "bitonic", "interleave", "lookup", "quantize"]
STRATEGIES = {"brute_force": 1, "bayes_opt": 10, "genetic_algorithm": 10}  # With their numbers of seeds.
RESTRICTIONS = {
    "transpose": ["BLOCK_X <= TILE", "BLOCK_Y <= TILE", "BLOCK_X * BLOCK_Y >= 32", "STAGED == 1 or PAD == 0"],
    "sgemm": ["threads * TM * TN == BM * BN", "(BM + BN + 4) * BK * 4 <= 49152"],
    "stencil3d": ["32 <= kBlockX * kBlockY <= 1024"],
    "bitonic": ["THREADS * SEGMENTS <= 1024", "THREADS * UNROLL <= 512"],
    "interleave": ["STAGED == 0 or THREADS * RECORDS <= 1024"],
    "conv2d": [
        "32 <= BLOCK_X * BLOCK_Y <= 1024",
        "TILE_X * TILE_Y <= 16",
        "STAGED == 0 or (BLOCK_X * TILE_X + 8) * (BLOCK_Y * TILE_Y + 8) * 4 <= 49152",
    ],
}


def problem(name, data):
    """The arguments of tune_kernel that say what the kernel's pragmas and launcher say."""
    n = np.int32
    if name == "transpose":
        blocks = {"block_size_names": ["BLOCK_X", "BLOCK_Y"], "grid_div_x": ["TILE"], "grid_div_y": ["TILE"]}
        return {"problem_size": (8192, 8192), "arguments": [data[: 8192**2]] * 2 + [n(8192)], **blocks}
    if name == "sgemm":
        blocks = {"block_size_names": ["threads"], "grid_div_x": ["BN"], "grid_div_y": ["BM"]}
        return {"problem_size": (2048, 2048), "arguments": [data[: 2048**2]] * 3 + [n(2048)], **blocks}
    if name == "stencil3d":
        blocks = {"block_size_names": ["kBlockX", "kBlockY"], "grid_div_z": ["kPlanes"]}
        return {"problem_size": (384, 384, 384), "arguments": [data[: 388**3]] * 2 + [n(384)], **blocks}
    if name == "reduce":
        blocks = {"block_size_names": ["threads"], "grid_div_x": [], "smem_args": {"size": 128}}
        return {"problem_size": "blocks", "arguments": [data[:1], data[: 1 << 26], n(1 << 26)], **blocks}
    if name == "adam":
        blocks = {"block_size_names": ["threads"], "grid_div_x": ["threads", "ITEMS"]}
        return {"problem_size": 200_000, "arguments": [data[:200_000]] * 4 + [np.float32(0.001), n(200_000)], **blocks}
    if name == "bitonic":
        blocks = {"block_size_names": ["THREADS", "SEGMENTS"], "grid_div_x": ["SEGMENTS"], "grid_div_y": []}
        return {"problem_size": 1 << 12, "arguments": [(data[: 1 << 22] * 1e6).astype(n)] * 2, **blocks}
    if name == "interleave":
        blocks = {"block_size_names": ["THREADS"], "grid_div_x": ["THREADS", "RECORDS"]}
        return {"problem_size": 1 << 22, "arguments": [data[: 6 << 22]] * 2 + [n(1 << 22)], **blocks}
    if name == "lookup":
        keys, grid = (data[: 1 << 21] * (1 << 22)).astype(n), np.arange(1 << 22, dtype=n)
        blocks = {"block_size_names": ["threads"], "grid_div_x": []}
        return {
            "problem_size": "132 * blocks_per_sm",
            "arguments": [keys, keys, grid, n(1 << 21), n(1 << 22)],
            **blocks,
        }
    if name == "quantize":
        arguments = [np.zeros(1 << 25, np.int8), data[: 1 << 20], data[: 1 << 25]]
        blocks = {"block_size_names": ["threads"], "grid_div_x": ["threads", "EACH", "GROUPS"]}
        return {"problem_size": 1 << 25, "arguments": arguments, **blocks}
    return {
        "problem_size": (4608, 4096),
        "arguments": [data[: 4616 * 4104]] * 2 + [n(4608), n(4096)],
        "block_size_names": ["BLOCK_X", "BLOCK_Y"],
        "grid_div_x": ["BLOCK_X", "TILE_X"],
        "grid_div_y": ["BLOCK_Y", "TILE_Y"],
        "cmem_args": {"weights": data[:81]},
    }


def source_of(name):
    return next(KERNELS.glob(f"**/{name}.cu"))


def recording(name):
    """The tunables' names, and the time of each configuration that runs."""
    with open(next(KERNELS.glob(f"**/{name}.h100-sxm.csv"))) as file:
        rows = list(csv.DictReader(file))
    names = list(rows[0])[: list(rows[0]).index("status")]
    times = {tuple(int(row[key]) for key in names): float(row["time_ms"]) for row in rows if row["status"] == "ok"}
    return names, times


def device_code(name, tunables):
    """The kernel alone, with its tunables left to the command line."""
    text = source_of(name).read_text().replace("\\\n", "").replace("int8_t", "signed char")
    text = text[: text.rindex("\nvoid ")].replace("__global__", 'extern "C" __global__')
    defined = "|".join(tunables)
    return re.sub(
        rf"(?m)^(#include|#pragma winnow|template|namespace|(#define|constexpr int) ({defined})\b).*", "", text
    )


def tune(name, data, strategy, **options):
    names, times = recording(name)
    values = {key: sorted({config[i] for config in times}) for i, key in enumerate(names)}
    if name == "sgemm":
        values["threads"] = [64, 128, 256, 512, 1024]
    return kernel_tuner.tune_kernel(
        name,
        device_code(name, names),
        tune_params=values,
        restrictions=list(RESTRICTIONS.get(name, [])),
        strategy=strategy,
        lang="cupy",
        compiler_options=["-std=c++17"],
        quiet=True,
        **problem(name, data),
        **options,
    )


class Turns(BenchmarkObserver):
    """Keeps the GPU to one shard at a time, and says how long this one waited."""

    def __init__(self, lock):
        self.lock, self.waited = lock, 0

    def before_start(self):
        start = time.perf_counter()
        fcntl.flock(self.lock, fcntl.LOCK_EX)
        self.waited += time.perf_counter() - start

    def get_results(self):
        fcntl.flock(self.lock, fcntl.LOCK_UN)
        waited, self.waited = self.waited, 0
        return {"waited": 1000 * waited}


class Shard:
    def __init__(self, number, count):
        self.part = slice(number, None, count)

    def tune(self, space, runner, options):
        return runner.run(space.sorted_list()[self.part], options)


def measure_shard(folder, number, count):
    data = np.random.default_rng(0).random(1 << 26, dtype=np.float32)
    with open(folder / "gpu.lock", "w") as lock:
        for name in NAMES:
            tune(name, data, Shard(number, count), cache=folder / f"{name}.{number}.json", observers=[Turns(lock)])


def run_winnow(name, seed, jobs):
    with tempfile.TemporaryDirectory() as work:
        command = ["winnow", "tune", source_of(name), f"--seed={seed}", f"--jobs={jobs}"]
        command += [f"--cache={work}", f"--lock={work}/lock"]
        start = time.perf_counter()
        done = subprocess.run([*command, "--json"], check=True, capture_output=True)
        return {"wall": time.perf_counter() - start, **json.loads(done.stdout)["results"][0]}


def measure_winnow(folder, seeds, cores):
    runs = {name: [[run_winnow(name, seed, os.cpu_count()) for seed in range(seeds)]] for name in NAMES}
    with ThreadPoolExecutor(cores) as pool:
        on_one_core = {name: pool.map(run_winnow, [name] * seeds, range(seeds), [1] * seeds) for name in NAMES}
    for name in NAMES:
        runs[name].append(list(on_one_core[name]))
    (folder / "winnow.json").write_text(json.dumps(runs))


def seconds_to_start():
    """How long a new process of Kernel Tuner takes to time one configuration of the smallest kernel."""
    start = time.perf_counter()
    subprocess.run([sys.executable, __file__, "start"], check=True)
    return time.perf_counter() - start


def measure(folder, seeds):
    folder.mkdir(exist_ok=True)
    count = min(14, os.cpu_count())
    measure_winnow(folder, seeds, count)
    (folder / "start.json").write_text(json.dumps(min(seconds_to_start() for _ in range(3))))
    with tempfile.TemporaryDirectory() as work, ProcessPoolExecutor(count) as pool:
        os.environ["CUPY_CACHE_DIR"] = work
        list(pool.map(measure_shard, [Path(work)] * count, range(count), [count] * count))
        for name in NAMES:
            shards = [json.loads(path.read_text()) for path in Path(work).glob(f"{name}.*.json")]
            shards[0]["cache"] = {key: row for shard in shards for key, row in shard["cache"].items()}
            (folder / f"{name}.json").write_text(json.dumps(shards[0], indent=0))


class Reached(Exception):
    pass


class Until:
    """One of Kernel Tuner's strategies, stopped at the first good configuration."""

    def __init__(self, strategy, is_good):
        self.strategy, self.is_good, self.costs, self.own_seconds = strategy, is_good, {}, 0
        self.reached = False

    def tune(self, space, runner, options):
        run, start = runner.run, time.perf_counter()

        def watched(configs, *rest):
            rows = run(configs, *rest)
            self.own_seconds = time.perf_counter() - start
            for config, row in zip(configs, rows):
                if row and "waited" in row:
                    self.costs.setdefault(tuple(config), row["compile_time"] + row["benchmark_time"] - row["waited"])
                    if self.is_good(row):
                        self.reached = True
                        raise Reached
            return rows

        runner.run = watched
        return strategy_map[self.strategy].tune(space, runner, options)


def simulate(folder, name, strategy, seed, is_good):
    """Timings, compilations and seconds. A strategy that ends without a good configuration starts again."""
    random.seed(seed)
    np.random.seed(seed)
    costs, seconds = {}, 0
    while True:
        until = Until(strategy, is_good)
        with contextlib.suppress(Reached):
            limit = {} if strategy == "brute_force" else {"max_fevals": 2000}
            cache = folder / f"{name}.json"
            tune(name, np.zeros(1, np.float32), until, simulation_mode=True, cache=cache, strategy_options=limit)
        costs, seconds = until.costs | costs, seconds + until.own_seconds
        if until.reached:
            return len(costs), len(costs), seconds + sum(costs.values()) / 1000


def winnow_cost(run, is_good):
    timings = [timing for timing in run["timings"] if timing["stage"] == "measured"]
    beside_search = run["wall"] - run["seconds"]["search"]
    for count, timing in enumerate(timings, 1):
        if is_good(timing["config"]):
            return count, timing["compiled"] + 1, beside_search + timing["seconds"]
    return float("inf"), float("inf"), float("inf")


def print_row(title, costs, whole_run):
    cells = ["{:.0f} / {:.0f} / {:.1f} s".format(*cost) for cost in costs]
    print(f"| {title} |", " | ".join(cells), f"| {whole_run:.1f} s |", flush=True)


def report(folder):
    warnings.simplefilter("ignore")
    runs = json.loads((folder / "winnow.json").read_text())
    print("| Kernel | Winnow | `--jobs 1` |", " | ".join(STRATEGIES), "| Winnow's whole run |\n| --- |" + " ---: |" * 6)
    rows, whole_runs = [], []
    for name in NAMES:
        names, times = recording(name)
        good = {config for config, ms in times.items() if ms <= 1.01 * min(times.values())}

        def is_good(config, names=names, good=good):
            return tuple(config[key] for key in names) in good

        columns = [[winnow_cost(run, is_good) for run in with_jobs] for with_jobs in runs[name]]
        columns += [[simulate(folder, name, s, seed, is_good) for seed in range(n)] for s, n in STRATEGIES.items()]
        rows.append([np.median(costs, axis=0) for costs in columns])
        whole_runs.append(statistics.median(run["wall"] for run in runs[name][0]))
        print_row(name, rows[-1], whole_runs[-1])
    print_row("**Sum**", np.sum(rows, axis=0), sum(whole_runs))
    print(f"Kernel Tuner's start takes {json.loads((folder / 'start.json').read_text()):.1f} s for each kernel.")


if __name__ == "__main__":
    if sys.argv[1:2] == ["measure"] and len(sys.argv) == 4:
        measure(Path(sys.argv[2]), int(sys.argv[3]))
    elif sys.argv[1:2] == ["report"] and len(sys.argv) == 3:
        report(Path(sys.argv[2]))
    elif sys.argv[1:] == ["start"]:
        tune("adam", np.zeros(1 << 18, np.float32), Shard(0, sys.maxsize))
    else:
        sys.exit(__doc__)
