import csv
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator


def check_events_match_table():
    """Returns the table's rows. Nothing is purged, so a repeated step would show."""
    rows = list(csv.DictReader(Path("run/metrics.csv").read_text().splitlines()))
    events = EventAccumulator(
        "run", size_guidance={"scalars": 0}, purge_orphaned_data=False
    ).Reload()
    assert set(events.Tags()["scalars"]) == set(rows[0]) - {"step"}
    for tag in events.Tags()["scalars"]:
        expected = [(int(row["step"]), np.float32(row[tag])) for row in rows if row[tag]]
        assert [(event.step, event.value) for event in events.Scalars(tag)] == expected
    return rows


def test_events_hold_the_tables_numbers_across_a_pause_and_an_extension(tandem):
    tandem.train("--stop-after", 2550, algorithm="ppo", env="CartPole-v1", steps=5000)
    tandem("train", "--resume", "run")
    rows = check_events_match_table()
    assert {"rollout/ep_rew_mean", "eval/mean_reward", "time/fps", "train/approx_kl"} < set(rows[0])
    tandem("train", "--resume", "run", "--steps", 6000)
    steps = [int(row["step"]) for row in check_events_match_table()]
    assert [step for step in steps if step % 100 == 0] == list(range(100, 6001, 100))


def test_rows_after_the_checkpoint_of_a_killed_run_are_replaced(tandem):
    config = tandem.config(
        algorithm="dqn",
        env="CartPole-v1",
        steps=10**9,
        evaluation=None,
        metrics={"every": 50},
        checkpoint={"every": 1500},
    )
    with subprocess.Popen([tandem.path, "train", config, "--out", "run"]) as run:
        table = Path("run/metrics.csv")
        while run.poll() is None and not (table.exists() and table.read_text().count("\n") > 40):
            time.sleep(0.002)
        run.send_signal(signal.SIGKILL)
    watching = EventAccumulator("run", size_guidance={"scalars": 0}).Reload()
    end = int(table.read_text().splitlines()[-2].split(",")[0]) + 500
    tandem("train", "--resume", "run", "--stop-after", end)
    steps = list(range(50, end + 1, 50))
    assert [int(row["step"]) for row in check_events_match_table()] == steps
    assert [event.step for event in watching.Reload().Scalars("time/fps")] == steps
