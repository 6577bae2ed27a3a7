"""What a config can say of a Python environment, and what comes back from one."""

import csv
import json
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from PIL import Image, ImageSequence
from safetensors.numpy import load_file
from simulators import kite_frame

QUICK = {"algorithm": "ppo", "environments": 4, "rollout_steps": 512, "learning_rate": 3e-3}
SCORED = {**QUICK, "evaluation": {"every": 0, "final_episodes": 100}}
BRIEF = {**QUICK, "steps": 600, "evaluation": {"every": 200, "episodes": 2, "final_episodes": 2}}


def env(name, kwargs=None, **keys):
    return {"name": f"gym:simulators:{name}-v0", "kwargs": kwargs or {}, **keys}


def kite(kwargs=None, **keys):
    return env("Kite", kwargs, drop=["mission"], **keys)


def column(name, run="run"):
    with open(f"{run}/metrics.csv") as file:
        return [float(row[name]) for row in csv.DictReader(file) if row[name]]


def log():
    return Path("run/train.log").read_text()


@pytest.mark.parametrize("place", ["info", "observation", "method"])
def test_a_mask_is_used_when_named_and_pointed_out_when_not(tandem, place):
    vault = env("Vault", {"place": place})
    done = tandem("train", tandem.config(**BRIEF, env=vault), "--out", "plain", status=1)
    assert f'set env.mask to "{place}"' in done.stderr
    assert tandem.train(**SCORED, env={**vault, "mask": place}, steps=15_000)["mean_return"] > 6.2
    assert "warning" not in log()
    line = {"observation": [0.5] * 6, "mask": [0, 0, 0, 0, 1, 0]}
    assert tandem.act("run", [line]) == [4]
    tandem("eval", "run", "--episodes", 3, "--env", json.dumps({**vault, "mask": "auto"}))


def test_a_mask_that_is_not_there_is_named(tandem):
    config = tandem.config(**BRIEF, env=env("Vault", mask="method"))
    assert "has no method action_masks()" in tandem("train", config, status=1).stderr


STACK = {"name": "gymnasium.wrappers:FrameStackObservation", "kwargs": {"stack_size": 2}}


@pytest.mark.parametrize(
    "kwargs, wrappers, channels",
    [({}, [], 3), ({"shape": [10, 9, 4], "dtype": "float32"}, [], 4), ({}, [STACK], 6)],
)
def test_a_policy_takes_the_tasks_own_frames(tandem, kwargs, wrappers, channels):
    window = env("Window", kwargs, wrappers=wrappers)
    assert "set env.channels" in tandem("train", tandem.config(**BRIEF, env=window)).stderr
    window["channels"] = "last"
    assert tandem.train(**SCORED, env=window, steps=4000)["mean_return"] > 9.5
    assert "warning" not in log()
    assert load_file("run/policy.safetensors")["embedders.0.weight"].shape == (16, channels, 3, 3)

    window["wrappers"] = [*wrappers, "simulators:Diary"]
    tandem("eval", "run", "--episodes", 3, "--env", json.dumps(window))
    seen, taken = map(list, zip(*map(json.loads, Path("diary").read_text().splitlines())))
    assert set(taken) == {0, 1}
    assert tandem.act("run", seen) == taken
    assert tandem.act("run", [np.ravel(frame).tolist() for frame in seen]) == taken
    tandem("export", "run", "--format", "onnx", "--output", "p.onnx")
    frames = np.array(seen, kwargs.get("dtype", "uint8"))
    [actions] = onnxruntime.InferenceSession("p.onnx").run(None, {"observation": frames})
    assert actions.tolist() == taken


def test_setup_wrappers_and_dropped_fields_start_a_task(tandem):
    def refusal(given):
        return tandem("train", tandem.config(**BRIEF, env=given), status=2).stderr

    late = {"name": "gym:Late-v0"}
    assert "env.setup" in refusal(late)
    assert "env.setup names simulators:nothing" in refusal({**late, "setup": "simulators:nothing"})
    late["setup"] = "simulators:register_late"
    assert 'set env.drop to ["mission"]' in refusal(late)
    assert "fields are: height, mission" in refusal({**late, "drop": ["mission", "hieght"]})
    late["drop"] = ["mission"]
    late["wrappers"] = [{"name": "gymnasium.wrappers:ClipReward", "kwargs": {"max_reward": 0.5}}]
    assert tandem.train(**BRIEF, env=late)["mean_return"] == 5
    assert "add --env" in tandem("eval", "run/policy.safetensors", status=2).stderr


def test_slow_seeding_is_pointed_out_and_can_be_left_out(tandem):
    options = {**QUICK, "environments": 1, "steps": 230, "evaluation": None}
    tandem.train(**options, env=kite({"slow": 0.06}))
    assert "set env.reseed to false" in log()
    done = tandem("train", tandem.config(**options, env=kite({"slow": 0.06}, reseed=False)))
    assert "env.reseed" not in done.stderr


@pytest.mark.parametrize("lock, environments", [("process", 3), ("machine", 1)])
def test_a_simulator_that_allows_one_copy_trains_and_is_evaluated(tandem, lock, environments):
    options = {**BRIEF, "environments": environments}
    tandem("train", tandem.config(**options, env=kite({"lock": lock})), status=2)
    tandem.train("--stop-after", 300, **options, env=kite({"lock": lock}, exclusive=lock))
    tandem("train", "--resume", "run")
    assert column("eval/mean_reward") == [10, 10, 10]
    if lock == "machine":
        done = tandem("train", "config.json", "--set", "environments=2", status=2)
        assert "env.exclusive is 'machine'" in done.stderr


def test_info_and_a_curriculum_cross_the_pipe(tandem):
    stages = {"stages": [1, 2, 3, 4], "when": "is_success", "at_least": 1, "episodes": 4}
    info = {"is_success": "last", "wind": "sum", "gusts": "sum"}
    options = {**BRIEF, "rollout_steps": 80, "threads": 2}
    result = tandem.train(**options, env=kite(info=info, curriculum={"wind": stages}))
    assert result["info"] == {"is_success": 0, "wind": 40}
    assert column("curriculum/wind")[-1] == 3 and 10 <= column("rollout/wind")[0] < 20
    assert "names 'gusts', which the first episodes never had" in log()
    assert json.loads(tandem("eval", "run", "--episodes", 2, "--json").stdout)["info"]["wind"] == 40

    options["evaluation"] = {"kwargs": {"wind": 0.5}, "best_by": "is_success", "final_episodes": 1}
    result = tandem.train(**options, env=kite(info=info, curriculum={"wind": stages}), out="calm")
    assert result["info"] == {"is_success": 1, "wind": 5}
    assert json.loads(tandem("eval", "calm", "--episodes", 1, "--json").stdout)["info"]["wind"] == 5

    config = tandem.config(**BRIEF, env=kite(curriculum={"wnid": {"choices": [1]}}))
    assert "names 'wnid', but it has no such attribute" in tandem("train", config, status=2).stderr
    config = tandem.config(**BRIEF, env=kite(info={"note": "last"}))
    assert "'high' and not one number" in tandem("train", config, status=1).stderr


def test_a_curriculum_keeps_an_attributes_type_and_needs_no_keyword_argument(tandem):
    rules = {"_max_episode_steps": {"low": 3.6, "high": 4.4}, "gravity": {"low": 9, "high": 10}}
    evaluation = {"kwargs": {"_max_episode_steps": 6}, "final_episodes": 2}
    options = {**BRIEF, "evaluation": evaluation}
    result = tandem.train(**options, env={"name": "gym:CartPole-v1", "curriculum": rules})
    assert result["mean_return"] == 6 and set(column("rollout/ep_len_mean")) == {4}
    assert "'_max_episode_steps' are rounded" in log() and "gravity" not in log()


@pytest.mark.parametrize("colours, error", [(1, 0), (3, 0), (255, 0), (3000, 16)])
def test_an_animation_shows_the_frames_that_were_drawn(tandem, colours, error):
    tandem.train(**BRIEF, env=kite({"colours": colours}))
    tandem("eval", "run", "--episodes", 1, "--animation")
    frames = [
        (np.array(frame.convert("RGB"), int), frame.info["duration"])
        for frame in ImageSequence.Iterator(Image.open("run/episode.gif"))
    ]
    assert [duration for _, duration in frames] == [100] * 10 + [1100]
    for step, (pixels, _) in enumerate(frames):
        assert np.abs(pixels - kite_frame(step, colours)).mean() <= error
    assert '"gif":"R0lGODlh' in Path("run/report.html").read_text()
    tandem("train", "--resume", "run", "--steps", 800)
    assert '"gif":' not in Path("run/report.html").read_text()


def test_a_task_that_cannot_draw_is_refused(tandem):
    tandem.train(**BRIEF, env=env("Vault", mask="info"))
    assert "rgb_array" in tandem("eval", "run", "--animation", "a.gif", status=2).stderr
    assert (
        "must name a .gif"
        in tandem("eval", "run", "--animation", "run/config.json", status=2).stderr
    )


PROGRAM = r"""
import json, struct, sys
def reply(payload, status=0):
    head = struct.pack("<II", status, len(payload))
    sys.stdout.buffer.write(b"\0TDM" + head + payload + b"\0TDM")
    sys.stdout.buffer.flush()
while head := sys.stdin.buffer.read(8):
    kind, size = struct.unpack("<II", head)
    request = sys.stdin.buffer.read(size)
    if kind == 1:
        start = json.loads(request)
        assert start["seed"] < 2**31
        levels = [0] * start["copies"]
        reply(b"the tyres are worn", 2)
        reply(json.dumps({"observation": {"type": "box", "shape": [1]},
                          "action": {"type": "discrete", "count": 2},
                          "info": {"level": "last", "evaluation": "sum"}}).encode())
    elif kind == 2:
        reply(struct.pack("<f", 0))
    elif kind == 3:
        rows = [x for x in (0, 1, 1, 0) for _ in levels]
        rows += [x for level in levels for x in (level, start["evaluation"])]
        reply(struct.pack(f"<{len(rows)}f", *rows))
    elif kind == 4:
        change = json.loads(request)
        levels[change["copy"]] = change["values"]["level"]
        reply(b"")
"""


def test_a_program_follows_the_protocol_as_the_manual_has_it(tandem):
    program = {
        "command": [sys.executable, "-c", PROGRAM],
        "curriculum": {"level": {"choices": [7]}},
    }
    assert tandem.train(**BRIEF, env=program)["info"] == {"level": 7, "evaluation": 1}
    assert set(column("rollout/level")) == {7} and set(column("rollout/evaluation")) == {0}
    assert log().count("the tyres are worn") == 1
    config = tandem.config(**BRIEF, env={**program, "mask": "info"})
    assert "env.mask is for gym:ID" in tandem("train", config, status=2).stderr
