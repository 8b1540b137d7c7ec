"""How near a table for a range of sizes comes to the best configuration of each size, on the GPU at hand.

    sizes.py FOLDER

It builds sizes.cu with `winnow nvcc`, and asks the program what it launches at 20 sizes that are no doubling of the
range's lower end, so that none was tuned. Then it times every configuration at each of those sizes.
"""

import json
import os
import re
import statistics
import subprocess
import sys
from pathlib import Path

SOURCE = Path(__file__).with_name("sizes.cu")
RANGE = "between(1 << 12, 1 << 26)"
SIZES = [round(2 ** (12 + 14 * (i + 0.5) / 20) / 256) * 256 for i in range(20)]


def choices(folder):
    """For each kernel and size, the configuration that runs. That of the default is empty."""
    files = ["--lock", folder / "lock.json", "--cache", folder / "cache"]
    subprocess.run(["winnow", "nvcc", *files, "--", "nvcc", "-arch=native", SOURCE, "-o", folder / "sizes"], check=True)
    command = [folder / "sizes", *map(str, SIZES)]
    log = subprocess.run(command, env=os.environ | {"WINNOW_LOG": "1"}, check=True, capture_output=True, text=True)
    return {
        (kernel, int(n)): {name: int(value) for name, value in re.findall(r"([\w.]+)=(\d+)", chosen)}
        for kernel, n, chosen in re.findall(r"winnow: (\w+)\(n=(\d+)\): ([^(]*)", log.stderr)
    }


def all_timings(folder):
    source = folder / "each_size.cu"
    source.write_text(SOURCE.read_text().replace(RANGE, "{" + ", ".join(map(str, SIZES)) + "}"))
    files = ["--lock", folder / "each_size.json", "--cache", folder / "cache"]
    command = ["winnow", "tune", source, "--strategy", "exhaustive", "--json", *files]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    (folder / "timings.json").write_bytes(printed)
    return json.loads(printed)["results"]


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    chosen, slowdowns, variants = choices(folder), {}, {}
    for result in all_timings(folder):
        kernel = result["kernel"]
        config = chosen[kernel, result["workload"]["n"]] or result["default"]["config"]
        timed = [row for row in result["timings"] if row["stage"] == "measured"]
        own = next(row["time_ms"] for row in timed if row["config"] == config)
        slowdowns.setdefault(kernel, []).append(own / min(row["time_ms"] for row in timed) - 1)
        variants.setdefault(kernel, set()).add(frozenset(config.items()))
    print("| Kernel | Variants | Sizes within 5% | Mean loss | Worst loss |\n| --- | ---: | ---: | ---: | ---: |")
    for kernel, losses in slowdowns.items():
        within = f"{sum(loss <= 0.05 for loss in losses)} of {len(losses)}"
        print(f"| {kernel} | {len(variants[kernel])} | {within} | {statistics.mean(losses):.1%} | {max(losses):.1%} |")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve())
