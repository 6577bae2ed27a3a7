"""imitation_scores.py FOLDER PART...: measures the tables of docs/results.md#imitation.

The parts are clones, fine-tuning, sparse, scaling and teacher. It prints their rows, and fails if
one misses its bar. Runs stay in FOLDER, and those that are done are not trained again.
"""

from __future__ import annotations

import csv
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
TANDEM = str(ROOT / "build/bin/tandem")
SEEDS = range(1001, 1006)
SMALL = ["--set", "network.hidden=[64,64]", "--set", "batch_size=64"]
# A preset, its task, its further flags and its seeds. The seeds from 1001 chose a replay's hold.
STUDENTS = [
    ("ppo-acrobot", "Acrobot-v1", [], SEEDS),
    ("ppo-pendulum", "Pendulum-v1", [], SEEDS),
    ("sac-pendulum", "Pendulum-v1", SMALL, range(2001, 2006)),
    ("td3-pendulum", "Pendulum-v1", SMALL, range(2001, 2006)),
]


def record(task: str, episodes: int) -> tuple[Path, float]:
    """The script's file, and its mean return."""
    file = Path(f"{task}-{episodes}.jsonl")
    score = file.with_suffix(".txt")
    if not score.exists():
        file.unlink(missing_ok=True)
        script = ROOT / "examples/python/record_demonstrations.py"
        words = [sys.executable, str(script), task, str(episodes), str(file)]
        score.write_bytes(subprocess.check_output(words))
    return file, float(score.read_text())


def run(name: str, *words: object, program: str = TANDEM) -> Any:
    """What the job printed, as JSON."""
    result = Path(name, "result.json")
    if not result.exists():
        shutil.rmtree(name, ignore_errors=True)
        command = [program, *map(str, words), "--out", name, "--json"]
        result.write_bytes(subprocess.check_output(command))
    return json.loads(result.read_text())


def listed(scores: Iterable[float]) -> str:
    return ", ".join(f"{score:.4g}" for score in scores)


def within_a_tenth(score: float, of: float) -> bool:
    return score >= of - abs(of) / 10


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def clone(preset: str, task: str, flags: list[str], seed: int) -> float:
    words = ["imitate", preset, *flags, "--data", record(task, 50)[0], "--seed", seed]
    result = run(f"clone-{preset}-{seed}", *words, "--set", "evaluation.final_episodes=1000")
    return float(result["mean_return"])


def clones() -> bool:
    passed = True
    for preset, task, flags, seeds in STUDENTS:
        script = record(task, 1000)[1]
        scores = [clone(preset, task, flags, seed) for seed in seeds]
        row(f"`{preset}`", listed([script]), listed(scores))
        passed &= within_a_tenth(statistics.median(scores), script)
    return passed


def fine_tuning() -> bool:
    passed = True
    for preset, task, flags, seeds in STUDENTS:
        steps = json.loads((ROOT / f"presets/{preset}.json").read_text())["steps"]
        evaluation = {"every": steps // 20, "episodes": 50, "final_episodes": 1000}
        held, ends = 0, []
        for seed in seeds:
            clone(preset, task, flags, seed)
            name = f"tuned-{preset}-{seed}"
            words = ["train", preset, *flags, "--from", f"clone-{preset}-{seed}", "--seed", seed]
            ends.append(run(name, *words, "--set", f"evaluation={json.dumps(evaluation)}"))
            with Path(name, "metrics.csv").open() as table:
                cells = [line["eval/mean_reward"] for line in csv.DictReader(table)]
            curve = [float(cell) for cell in cells if cell]
            held += within_a_tenth(min(curve), curve[0])
        scores = [end["mean_return"] for end in ends]
        row(f"`{preset}`", f"{held} of {len(seeds)}", listed(scores))
        passed &= held >= 4 and statistics.median(scores) > record(task, 1000)[1]
    return passed


def sparse() -> bool:
    task = "MountainCarContinuous-v0"
    Path("sparse.json").write_text(json.dumps({"algorithm": "sac", "env": task, "steps": 30_000}))
    solved = {}
    shown = ["--set", f"replay.demonstrations={record(task, 20)[0]}"]
    for name, flags in {"alone": [], "shown": shown}.items():
        words = ["train", "sparse.json", *SMALL, *flags, "--seed"]
        scores = [run(f"sparse-{name}-{seed}", *words, seed)["mean_return"] for seed in SEEDS]
        row(name, listed(scores))
        solved[name] = sum(score >= 90 for score in scores)
    return bool(solved["shown"] >= 4 and solved["alone"] <= 1)


def scaling() -> bool:
    """Reads 200,000 steps and then ten times as many, each for one minibatch."""
    small = record("Pendulum-v1", 1000)[0]
    costs = []
    for copies in (1, 10):
        with Path("large.jsonl").open("wb") as file:
            # In pieces, since a child's peak memory is at least its parent's.
            for _ in range(copies):
                with small.open("rb") as lines:
                    shutil.copyfileobj(lines, file)
        shutil.rmtree("large", ignore_errors=True)
        words = "imitate ppo-pendulum --data large.jsonl --steps 1 --out large --json"
        start = time.perf_counter()
        child = subprocess.Popen([TANDEM, *words.split()], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        if status != 0:
            return False
        costs.append((time.perf_counter() - start, usage.ru_maxrss / 1024))
        row(f"{200_000 * copies:,}", f"{costs[-1][0]:.1f} s", f"{costs[-1][1]:.0f} MiB")
    Path("large.jsonl").unlink()
    return all(more < 15 * less for less, more in zip(*costs, strict=True))


def teacher() -> bool:
    program = str(ROOT / "build/bin/example_quadruped")
    config = ROOT / "examples/mujoco/quadruped.json"
    words = ["train", config, "--set", "critic_only=[]", "--seed", SEEDS[0]]
    bar = run("teacher", *words, program=program)["mean_return"]
    words = ["imitate", config, "--teacher", "teacher", "--set", "network.recurrent=gru", "--seed"]
    results = [run(f"student-{seed}", *words, seed, program=program) for seed in SEEDS[:3]]
    scores = [result["mean_return"] for result in results]
    row(listed([bar]), listed(scores), listed(result["train_seconds"] for result in results))
    return within_a_tenth(min(scores), bar)


PARTS: dict[str, Callable[[], bool]] = {
    "clones": clones,
    "fine-tuning": fine_tuning,
    "sparse": sparse,
    "scaling": scaling,
    "teacher": teacher,
}

if __name__ == "__main__":
    os.makedirs(sys.argv[1], exist_ok=True)
    os.chdir(sys.argv[1])
    missed = [part for part in sys.argv[2:] or PARTS if not PARTS[part]()]
    sys.exit(f"below the bar: {', '.join(missed)}" if missed else 0)
