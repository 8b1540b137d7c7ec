"""Builds and runs the two forms of a program: plain, and tuned by Winnow."""

import contextlib
import os
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

from program import Program

BUILD_SECONDS = 180
RUN_SECONDS = 60
SOURCE = "program.cu"


@dataclass(frozen=True)
class Step:
    """A command that has ended. `problem` is empty if it succeeded."""

    problem: str
    stdout: str = ""
    stderr: str = ""


def execute(command: list[str], folder: Path, seconds: int, settings: dict[str, str] | None = None) -> Step:
    """Runs a command, and at the time limit ends it with all that it has started."""
    environment = {
        name: value
        for name, value in os.environ.items()
        if name not in ("WINNOW_DISABLE", "WINNOW_TABLE", "FAKE_QUIET")
    }
    with subprocess.Popen(
        command,
        cwd=folder,
        env=environment | (settings or {}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            stdout, stderr = process.communicate(timeout=seconds)
        except subprocess.TimeoutExpired as expired:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            stdout, stderr = ((text or b"").decode(errors="replace") for text in (expired.stdout, expired.stderr))
            return Step(f"took over {seconds} s", stdout, stderr)
    return Step(f"exit status {process.returncode}" if process.returncode else "", stdout, stderr)


def recorded_times(program: Program) -> str:
    """Timings for --replay, in which each configuration is faster than the one before it, and the default slowest."""
    lines = [",".join([*program.default(), "time_ms"])]
    for rank, config in enumerate(program.configs(), start=1):
        lines.append(",".join([*map(str, config.values()), f"{1 / rank:.3f}"]))
    return "\n".join(lines) + "\n"


@dataclass(frozen=True)
class Toolchain:
    winnow: str
    # The library that stands in for the CUDA runtime, or None on a GPU.
    stand_in: Path | None = None

    def nvcc(self, executable: str) -> list[str]:
        command = ["nvcc", "-arch=sm_90", "-O2", "-std=c++17", SOURCE, "-o", executable]
        if self.stand_in:
            command += ["-DSTAND_IN_RUNTIME", "-cudart=none", str(self.stand_in)]
        return command

    def build_plain(self, folder: Path) -> Step:
        return execute(self.nvcc("plain"), folder, BUILD_SECONDS)

    def build_tuned(self, folder: Path, program: Program) -> Step:
        options = ["--lock", "winnow.lock.json", "--cache", "cache"]
        if self.stand_in:
            (folder / "times.csv").write_text(recorded_times(program))
            options += ["--gpu", "h100-sxm", "--replay", "times.csv", "--strategy", "exhaustive", "--allow-unverified"]
        step = execute([self.winnow, "nvcc", *options, "--", *self.nvcc("tuned")], folder, BUILD_SECONDS)
        # Such a program would pass without having tested anything.
        if not step.problem and "built untuned" in step.stdout + step.stderr:
            return Step("built untuned", step.stdout, step.stderr)
        return step


def run_program(folder: Path, executable: str, **settings: str) -> Step:
    return execute([str(folder / executable)], folder, RUN_SECONDS, settings)
