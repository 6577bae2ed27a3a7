"""workloads.py BUILD [--other BUILD] [--only PATTERN] [--repeats N] [--threads N] [--set KEY=VALUE]

Times the configs in benchmarks/workloads/ with the programs that its CMakeLists.txt builds, and
prints a Markdown table. The programs take turns, and each cell is the best of its runs.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

CONFIGS = Path(__file__).resolve().parent.parent / "benchmarks" / "workloads"
# The matrix arithmetic that each workload needs.
GFLOP = {
    "swarm": 285,
    "legs": 1142,
    "arcade": 99,
    "beta": 89,
    "sac256": 547,
    "lstm": 300,
    "gru": 44,
    "grid": 268,
    "screen": 444,
}
# What release 1.0 says of a network that its dense backend cannot run.
NEEDS_TORCH = "torch backend"


@dataclass
class Entrant:
    """One way to run a workload, with its best figures so far."""

    build: Path
    flags: list[str] = field(default_factory=list)
    on_torch: bool = False
    seconds: float = float("inf")
    megabytes: float = float("inf")

    def run(self, workload: str) -> None:
        program = self.build / "bin" / ("benchmark_workloads" + "_torch" * self.on_torch)
        flags = self.flags + ["--backend", "torch"] * self.on_torch
        with tempfile.TemporaryDirectory() as out:
            config = str(CONFIGS / f"{workload}.json")
            words = [str(program), "train", config, "--json", "--out", out, *flags]
            done = subprocess.run(
                [self.build / "bin" / "benchmark_memory", *words],
                capture_output=True,
                text=True,
                check=False,
            )
        if done.returncode != 0 and NEEDS_TORCH in done.stderr and not self.on_torch:
            self.on_torch = True
            self.run(workload)
            return
        if done.returncode != 0:
            sys.exit(f"{workload} failed in {self.build}:\n{done.stderr}")
        summary, megabytes = done.stdout.splitlines()
        self.seconds = min(self.seconds, json.loads(summary)["train_seconds"])
        self.megabytes = min(self.megabytes, float(megabytes))


def measure_peak(build: Path) -> float:
    words = [
        str(build / "bin" / "benchmark_workloads"),
        "bench",
        "bench-ppo",
        "--repeats",
        "1",
        "--json",
    ]
    return float(
        json.loads(subprocess.check_output(words, stderr=subprocess.DEVNULL))["peak_gflops"]
    )


def cells_of(
    workload: str, entrants: dict[str, Entrant], peak: float, threads: int
) -> dict[str, str]:
    own = entrants["own"]
    cells = {
        "Workload": f"`{workload}`",
        "Time": f"{own.seconds:.2f} s",
        "Share of peak": f"{GFLOP[workload] / own.seconds / peak:.0%}",
        "Memory": f"{own.megabytes:.1f} MB",
    }
    if other := entrants.get("other"):
        cells["Other's time"] = f"{other.seconds:.2f} s" + " (LibTorch)" * other.on_torch
        cells["Other's memory"] = f"{other.megabytes:.1f} MB"
        cells["Times as fast"] = f"{other.seconds / own.seconds:.2f}"
    if threaded := entrants.get("threaded"):
        gain = own.seconds / threaded.seconds
        cells[f"Gain from {threads} threads"] = f"{gain:.2f}"
        # Amdahl's law, solved for the share (Karp and Flatt, 1990).
        cells["Serial share"] = f"{(threads / gain - 1) / (threads - 1):.0%}"
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--other", type=Path, help="a build to compare with")
    parser.add_argument("--only", default="", help="a pattern for the workloads' names")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--threads", type=int, default=1, help="also time this many threads")
    parser.add_argument("--set", action="append", default=[], help="a setting for the first build")
    arguments = parser.parse_args()
    workloads = [name for name in GFLOP if re.search(arguments.only, name)]
    if not workloads or arguments.repeats < 1:
        parser.error(f"run at least one round of one of: {', '.join(GFLOP)}")
    os.environ["OMP_NUM_THREADS"] = "1"

    flags = [word for setting in arguments.set for word in ("--set", setting)]
    table = {name: {"own": Entrant(arguments.build, flags)} for name in workloads}
    peak = 0.0
    for entrants in table.values():
        if arguments.other:
            entrants["other"] = Entrant(arguments.other)
        if arguments.threads > 1:
            entrants["threaded"] = Entrant(
                arguments.build, [*flags, "--threads", str(arguments.threads)]
            )
    for _ in range(arguments.repeats):
        for name, entrants in table.items():
            peak = max(peak, measure_peak(arguments.build))
            for entrant in entrants.values():
                entrant.run(name)

    rows = [cells_of(name, entrants, peak, arguments.threads) for name, entrants in table.items()]
    print(f"One core's peak is {peak:.0f} GFLOP/s.\n")
    for line in [rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)]:
        print("|", " | ".join(line), "|")


if __name__ == "__main__":
    main()
