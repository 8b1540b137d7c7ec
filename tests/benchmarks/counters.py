"""counters.py VARIANTS FILE... : the model's counts beside Nsight Compute's, for random variants of each kernel.

Needs winnow and ncu on PATH, and a GPU whose counters can be read. Every row goes to counters.json.
"""

import csv
import json
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

COUNTERS = {
    "instructions": "smsp__inst_executed.sum",
    "shared_wavefronts": "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum",
    "load_sectors": "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
    "store_sectors": "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum",
    "l2_read_sectors": "lts__t_sectors_srcunit_tex_op_read.sum",
    "dram_read_bytes": "dram__bytes_read.sum",
}
ALSO_KEPT = ["l1tex__data_pipe_lsu_wavefronts.sum", "dram__bytes_write.sum"]


def winnow(*arguments, under=()):
    done = subprocess.run([*under, "winnow", *arguments, "--json"], check=True, capture_output=True, text=True)
    return json.loads(done.stdout)


def profile(source, variants, folder):
    """Each configuration that ran, with its counters."""
    log = folder / "ncu.csv"
    ncu = ["ncu", "--profile-from-start=off", "--clock-control=none", "--cache-control=none", "--csv", "--page=raw"]
    ncu += ["--print-units=base", f"--log-file={log}", "--metrics=" + ",".join([*COUNTERS.values(), *ALSO_KEPT])]
    options = ["--strategy=random", f"--budget={variants}", f"--cache={folder}", f"--lock={folder}/lock.json"]
    timings = winnow("tune", source, *options, under=ncu)["results"][0]["timings"]
    rows = list(csv.DictReader(line for line in log.read_text().splitlines() if line.startswith('"')))
    # The first row has the units, and the second is the launch that makes the reference.
    return [(timing["config"], row) for timing, row in zip(timings, rows[2:]) if timing["stage"] == "measured"]


def compare(source, folder, config, row):
    given = ",".join(f"{name}={value}" for name, value in config.items())
    model = winnow("predict", source, f"--config={given}", f"--cache={folder}")["predictions"][0]["counts"]
    real = {name: float(row[name].replace(",", "")) for name in [*COUNTERS.values(), *ALSO_KEPT]}
    return {"source": source, "config": config, "model": model, "ncu": real}


def error(rows, count):
    """The median relative error, over the variants in which the count is more than noise."""
    pairs = [(row["model"][count], row["ncu"][COUNTERS[count]], row["ncu"][COUNTERS["instructions"]]) for row in rows]
    errors = [abs(model / real - 1) for model, real, instructions in pairs if real > instructions / 20]
    return f"{statistics.median(errors):.0%}" if errors else ""


def main():
    variants, *sources = sys.argv[1:]
    print("| kernel | variants |", " | ".join(COUNTERS), "|\n| --- |" + " ---: |" * (len(COUNTERS) + 1))
    kept = []
    for source in sources:
        with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
            profiled = profile(source, variants, Path(folder))
            rows = [job.result() for job in [pool.submit(compare, source, folder, *one) for one in profiled]]
        print(f"| {Path(source).stem} | {len(rows)} |", " | ".join(error(rows, count) for count in COUNTERS), "|")
        kept += rows
        Path("counters.json").write_text(json.dumps(kept))


if __name__ == "__main__":
    main()
