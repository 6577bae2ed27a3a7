"""scores.py FOLDER GROUPS [--only PATTERN] [--jobs N] [--resume] -- COMMAND...

Trains the rows of scores.txt in those groups, prints their tables, and fails if a row does. The
runs stay in FOLDER, from which results_page.py draws the manual's page.
"""

from __future__ import annotations

import argparse
import json
import re
import shutil
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# Presets are tuned on lower seeds.
FIRST_SEED = 1001
# These groups also score the last policy, which is the checkpoint's.
WITH_LAST = ("presets", "gymnasium")
# The groups of "auto" score only the last policy, these over 30 episodes.
SHORTLY_SCORED = ("auto-ppo", "auto-any", "auto-aside", "auto-ablations", "auto-costs")
MINATAR = {"setup": "minatar.gym:register_envs", "channels": "last"}
MINIGRID = {"drop": ["mission"], "channels": "last"}
# A preset's opponent in a match, and what a draw counts for.
MATCHES = {"ppo-connect-four": ("minimax", 0.5), "ppo-team-fight": ("nearest", 0.0)}
# The tasks that need more than their name.
TASKS: dict[str, dict[str, Any]] = {
    "MinAtar/Breakout-v1": {"name": "gym:MinAtar/Breakout-v1", **MINATAR},
    "MinAtar/SpaceInvaders-v1": {"name": "gym:MinAtar/SpaceInvaders-v1", **MINATAR},
    "DoorKey-5x5-v0": {"name": "gym:minigrid:MiniGrid-DoorKey-5x5-v0", **MINIGRID},
    "simple_spread": {"name": "pettingzoo:mpe2.simple_spread_v4", "teams": {"all": ["*"]}},
    "tictactoe": {"name": "pettingzoo:pettingzoo.classic.tictactoe_v3", "channels": "last"},
}


def last_return(command: list[str], run: Path, seed: int) -> float:
    """On the very episodes that scored the kept policy."""
    episodes = json.loads((run / "config.json").read_text())["evaluation"]["final_episodes"]
    words = ["eval", run / "checkpoint.safetensors", "--episodes", episodes, "--seed", seed]
    answer = subprocess.check_output([*command, *map(str, words), "--json"])
    return float(json.loads(answer)["mean_return"])


def match_score(command: list[str], run: Path, opponent: str, draw: float) -> float:
    words = ["match", str(run), opponent, "--games", "2000", "--json"]
    result = json.loads(subprocess.check_output([*command, *words]))
    return float((result["wins"] + draw * result["draws"]) / result["games"])


def duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.1f} s"


@dataclass
class Row:
    group: str
    run: str
    bar: str
    published: float | None
    needed: int
    seeds: range
    flags: list[str]
    store: Path

    @property
    def label(self) -> str:
        return " ".join([self.run.replace(",", " "), *self.flags])

    @property
    def folder(self) -> Path:
        return self.store / self.group / re.sub(r"[^\w.]+", "-", self.label)

    def config(self) -> dict[str, Any]:
        """For a run that is no preset."""
        method, task, steps = self.run.split(",")
        config: dict[str, Any] = {"env": TASKS.get(task, task), "steps": steps}
        for word in method.split("+"):
            config["defaults" if word == "auto" else "algorithm"] = word
        if self.group.startswith("auto"):
            episodes = 30 if self.group in SHORTLY_SCORED else 200
            config["evaluation"] = {"every": 0, "final_episodes": episodes, "episode_limit": 10_000}
        return config

    def done(self, seed: int) -> bool:
        return (self.folder / f"{seed}/result.json").exists()

    def train(self, command: list[str], seed: int) -> None:
        """A run that fails leaves a result without a score."""
        out = self.folder / str(seed)
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir(parents=True)
        source = self.run
        if "," in source:
            source = str(out / "given.json")
            Path(source).write_text(json.dumps(self.config()))
        words = ["train", source, *self.flags, "--seed", str(seed), "--out", str(out), "--json"]
        done = subprocess.run(
            command + words, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        if done.returncode != 0:
            print(f"{self.label}, seed {seed}: {done.stderr[-1000:]}", file=sys.stderr)
        result = json.loads(done.stdout) if done.returncode == 0 else {}
        if result and self.group in WITH_LAST:
            result["last_return"] = last_return(command, out, seed)
        if result and self.run in MATCHES:
            result["mean_return"] = match_score(command, out, *MATCHES[self.run])
        (out / "result.json").write_text(json.dumps(result))
        (out / "checkpoint.safetensors").unlink(missing_ok=True)

    def trained(self) -> bool:
        return all(map(self.done, self.seeds))

    def results(self) -> list[dict[str, Any]]:
        return [json.loads((self.folder / f"{x}/result.json").read_text()) for x in self.seeds]

    def scores(self) -> list[float | None]:
        return [result.get("mean_return") for result in self.results()]

    def meets(self, score: float | None) -> bool:
        if score is None or self.bar == "-":
            return score is not None
        return score < float(self.bar[1:]) if self.bar[0] == "<" else score >= float(self.bar)

    def passes(self) -> bool:
        return sum(map(self.meets, self.scores())) >= self.needed

    def cells(self) -> dict[str, str]:
        scores = self.scores()
        known = [score for score in scores if score is not None]
        shown = ["no score" if score is None else f"{score:.4g}" for score in scores]
        times = [result.get("train_seconds", 0) for result in self.results()]
        each_timed = self.group in (*SHORTLY_SCORED, "games", "pettingzoo")
        last = [result["last_return"] for result in self.results() if "last_return" in result]
        passed = sum(map(self.meets, scores))
        met = sum(map(self.meets, last))
        return {
            "Run": f"`{self.label}`",
            "Bar": "" if self.bar == "-" else self.bar,
            "Published": "" if self.published is None else f"{self.published:g}",
            "Median": f"{statistics.median(known):.4g}" if known else "",
            "Meet the bar": "" if self.bar == "-" else f"{passed} of {len(scores)}",
            "Last policy": f"{statistics.median(last):.4g}, {met} of {len(scores)}" if last else "",
            "Longest": "" if each_timed else duration(max(times)),
            "First seed": str(self.seeds[0]) if self.group.startswith("auto") else "",
            "By seed"
            if self.group.startswith("auto")
            else f"By seed, from {FIRST_SEED}": ", ".join(
                text if self.meets(score) else f"**{text}**" for score, text in zip(scores, shown)
            ),
            "Their times": ", ".join(map(duration, times)) if each_timed else "",
        }


def read_rows(store: Path) -> list[Row]:
    rows = []
    for line in Path(__file__).with_suffix(".txt").read_text().splitlines():
        if line.startswith("#"):
            continue
        group, run, bar, published, needed, count, *flags = line.split()
        size, _, start = count.partition("@")
        first = int(start or FIRST_SEED)
        seeds = range(first, first + int(size))
        figure = None if published == "-" else float(published)
        rows.append(Row(group, run, bar, figure, int(needed), seeds, flags, store))
    return rows


def table(rows: list[Row]) -> str:
    cells = [row.cells() for row in rows]
    names = [name for name in cells[0] if any(one[name] for one in cells)]
    lines = [f"| {' | '.join(names)} |", "|---" * len(names) + "|"]
    return "\n".join(lines + [f"| {' | '.join(one[name] for name in names)} |" for one in cells])


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("groups")
    parser.add_argument("--only", default="")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--resume", action="store_true", help="keep the runs that are done")
    end = sys.argv.index("--")
    asked, command = parser.parse_args(sys.argv[1:end]), sys.argv[end + 1 :]
    rows = [
        row
        for row in read_rows(asked.folder)
        if row.group in asked.groups.split(",") and re.search(asked.only, row.run)
    ]
    if not rows:
        sys.exit(f"error: no run of {asked.groups} in tools/scores.txt matches '{asked.only}'")
    with ThreadPoolExecutor(asked.jobs) as pool:
        runs = [
            (row, pool.submit(row.train, command, seed))
            for row in rows
            for seed in row.seeds
            if not (asked.resume and row.done(seed))
        ]
        for group in dict.fromkeys(row.group for row in rows):
            for row, run in runs:
                if row.group == group:
                    run.result()
            print(table([row for row in rows if row.group == group]), end="\n\n", flush=True)
    if failed := [row.label for row in rows if not row.passes()]:
        sys.exit(f"error: too few seeds met the bar: {', '.join(failed)}")


if __name__ == "__main__":
    main()
