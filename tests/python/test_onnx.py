import json
import os
import shutil
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

ROWS, STEPS = 25, 8
TYPES = {"real": np.float32, "integer": np.int64, "boolean": np.bool_, "byte": np.uint8}


def sampled(kind):
    return {"name": "gym:tasks:Sampled-v0", "kwargs": {"kind": kind}}


EMBEDDER = {"layers": [7, 5], "rescale": 2, "offset": 0.1, "clip_high": 0.5, "batch_norm": True}
FILTERS = {
    "layers": [{"size": 4, "kernel": 4, "stride": 2}, {"size": 3, "kernel": 2}, 6],
    "batch_norm": True,
}
KINDS = {
    "dueling": ("dqn", "CartPole-v1", {"dueling": True}),
    "quantiles": ("dqn", "CartPole-v1", {"quantiles": 3}),
    "ddpg": ("ddpg", "Pendulum-v1", {"network": {"activation": "elu", "layer_norm": True}}),
    "td3": ("td3", "MountainCarContinuous-v0", {"history_len": 3}),
    "sac": ("sac", "Pendulum-v1", {"network": {"hidden": [256, 256]}}),
    "es": ("es", "Pendulum-v1", {"normalize_observations": True, "network": {"hidden": []}}),
    "beta": ("ppo", "Pendulum-v1", {"network": {"activation": "relu"}}),
    "gaussian": ("ppo", "Pendulum-v1", {"distribution": "gaussian", "shared_trunk": True}),
    "squashed": ("impala", "Pendulum-v1", {"distribution": "squashed_gaussian"}),
    "masked": ("ppo", "Dispatch-v0", {"history_len": 2, "normalize_observations": True}),
    "critic_only": ("ppo", "Dispatch-v0", {"critic_only": ["zone"], "distribution": "categorical"}),
    "mixed": ("ppo", sampled("mixed"), {"history_len": 2, "normalize_observations": True}),
    "lstm": ("ppo", "Dispatch-v0", {"history_len": 2, "network": {"recurrent": "lstm"}}),
    "gru": ("impala", "Pendulum-v1", {"network": {"recurrent": "gru", "embedder": EMBEDDER}}),
    "dropout": ("sac", "Pendulum-v1", {"network": {"embedder": {"layers": [9], "dropout": 0.5}}}),
    "images": ("dqn", "Catch-v0", {"replay": {"capacity": 100}}),
    "frames": ("ppo", sampled("camera"), {"history_len": 2, "network": {"embedder": FILTERS}}),
}
NETWORKS = json.loads((Path(__file__).parents[1] / "export/networks.json").read_text())


def shaken_policy(tandem, algorithm, env, options, random):
    """Untrained, with every weight drawn anew, so that none is 0 or 1 and choices vary."""
    tandem.train(
        "--stop-after", 0, algorithm=algorithm, env=env, steps=9, evaluation=None, **options
    )
    weights = load_file("run/policy.safetensors")
    for name, value in weights.items():
        if value.ndim > 1:
            weights[name] = random.normal(0, 1.5 / np.sqrt(value[0].size), value.shape)
        else:
            weights[name] = value * ("bias" not in name) + random.uniform(-0.2, 0.2, value.shape)
    save_file(weights, "weights.safetensors")
    tandem(
        "import", "run/config.json", "--weights", "weights.safetensors", "--output", "p.safetensors"
    )
    spec = json.loads(safe_open("p.safetensors", "np").metadata()["spec"])
    return spec["environment"], spec["critic_only"]


def draw(field, scale, random):
    shape = (ROWS, STEPS, *field["shape"])
    if field["kind"] == "real":
        values = scale * random.normal(size=shape)
    else:
        low, high = (np.resize(field[end], field["shape"]).astype(int) for end in ("low", "high"))
        values = random.integers(low, high + 1, shape)
    # A table may be a list of entities, so some of its rows are empty.
    if len(field["shape"]) == 2 and field["kind"] != "integer":
        values *= random.random((*shape[:-1], 1)) < 0.5
    return values.astype(TYPES[field["kind"]])


def onnx_actions(session, inputs):
    state = [
        np.zeros((ROWS, x.shape[1]), np.float32) for x in session.get_inputs() if x.name == "state"
    ]
    names = [output.name for output in session.get_outputs()]
    steps = []
    for step in range(STEPS):
        feed = {name: values[:, step] for name, values in inputs.items()}
        steps.append(dict(zip(names, session.run(None, feed | dict(zip(["state"], state))))))
        state = [steps[-1].pop("next_state")] if state else []
    return {name: np.stack([step[name] for step in steps], 1) for name in steps[0]}


def tandem_actions(tandem, inputs):
    lines = []
    for row in range(ROWS):
        for step in range(STEPS):
            seen = {name: values[row, step].tolist() for name, values in inputs.items()}
            mask = seen.pop("mask", None)
            seen = seen.get("observation", seen)
            lines.append({"observation": seen, "mask": mask} if mask else seen)
        lines.append(None)
    answers = [
        x if isinstance(x, dict) else {"action": x} for x in tandem.act("p.safetensors", lines)
    ]
    return {name: np.array([answer[name] for answer in answers]) for name in answers[0]}


def compare_with_onnx(tandem, spaces, unseen, random):
    """For p.safetensors. Returns whether its actions varied at each scale of input."""
    tandem("export", "p.safetensors", "--format", "onnx", "--output", "p.onnx")
    onnx.checker.check_model("p.onnx", full_check=True)
    session = onnxruntime.InferenceSession("p.onnx")

    varied = []
    for scale, tolerance in ((1, 1e-5), (30, 1e-3)):
        seen = [field for field in spaces["observation"] if field["name"] not in unseen]
        inputs = {field["name"] or "observation": draw(field, scale, random) for field in seen}
        if spaces["masked"]:
            choices = next(x.shape[1] for x in session.get_inputs() if x.name == "mask")
            inputs["mask"] = random.random((ROWS, STEPS, choices)) < 0.5
            # A second element of the action has the choices from the fourth on.
            for first, last in ((0, 3), (3, 5)) if choices == 5 else ((0, choices),):
                part = inputs["mask"][..., first:last]
                part[..., -1] |= ~part.any(-1)
        theirs, ours = onnx_actions(session, inputs), tandem_actions(tandem, inputs)
        assert set(theirs) == set(ours)
        for field in spaces["action"]:
            name = field["name"] or "action"
            assert theirs[name].dtype == TYPES[field["kind"]]
            assert theirs[name].shape == (ROWS, STEPS, *field["shape"])
            gap = np.abs(theirs[name].ravel().astype(float) - ours[name].ravel()).max()
            print(f"\n{name} x{scale}: {gap:.1e} over {len(np.unique(ours[name]))} values")
            assert gap <= tolerance
        varied.append(any(len(np.unique(values)) > 1 for values in ours.values()))
    return all(varied)


@pytest.mark.parametrize("kind", KINDS)
def test_onnx_runtime_gives_the_policys_actions(tandem, kind):
    random = np.random.default_rng(1)
    assert compare_with_onnx(tandem, *shaken_policy(tandem, *KINDS[kind], random), random)


@pytest.mark.parametrize("name", NETWORKS)
def test_onnx_runtime_runs_every_operation(tandem, name):
    tabled, random = NETWORKS[name], np.random.default_rng(1)
    env = {"name": "gym:tasks:Tabled-v0", "kwargs": {"fields": tabled["observation"]}}
    # TD3 cannot be recurrent, and IMPALA refuses dropout.
    algorithm = "impala" if "recurrent" in tabled["network"] else "td3"
    options = {"network": tabled["network"], "history_len": tabled.get("history", 1)}
    assert compare_with_onnx(
        tandem, *shaken_policy(tandem, algorithm, env, options, random), random
    )


@pytest.mark.skipif("TANDEM_POLICIES" not in os.environ, reason="./dev verify combinations sets it")
def test_onnx_runtime_agrees_with_the_policies_of_drawn_combinations(tandem):
    policies = sorted(Path(os.environ["TANDEM_POLICIES"]).glob("*.safetensors"))
    assert policies
    for policy in policies:
        print(policy.name)
        shutil.copy(policy, "p.safetensors")
        spec = json.loads(safe_open(policy, "np").metadata()["spec"])
        compare_with_onnx(
            tandem, spec["environment"], spec["critic_only"], np.random.default_rng(1)
        )


def test_a_name_that_is_taken_gets_an_underscore(tandem):
    tandem.train(
        "--stop-after",
        0,
        algorithm="sac",
        env=sampled("clash"),
        steps=9,
        history_len=2,
        evaluation=None,
    )
    tandem("export", "run", "--format", "onnx", "--output", "p.onnx")
    onnx.checker.check_model("p.onnx", full_check=True)
    graph = onnx.load("p.onnx").graph
    assert {value.name for value in graph.input} == {"speed", "state", "state_"}
    assert [value.name for value in graph.output] == ["speed_", "next_state"]


def test_safetensors_opens_every_stored_file():
    files = list((Path(__file__).parents[1] / "compatibility").rglob("*.safetensors"))
    assert len(files) >= 14
    for file in files:
        assert any(name.endswith("output.weight") for name in load_file(file))


DISTRIBUTIONS = {
    "masked": ("ppo", "Dispatch-v0", {"shared_trunk": True}),
    "dueling": ("dqn", "CartPole-v1", {"dueling": True}),
    "quantiles": ("dqn", "CartPole-v1", {"quantiles": 3}),
    "gaussian": ("ppo", "Pendulum-v1", {"distribution": "squashed_gaussian"}),
    "sac": ("sac", "Pendulum-v1", {}),
}


@pytest.mark.parametrize("kind", DISTRIBUTIONS)
def test_the_distribution_in_onnx_is_the_one_that_the_policy_draws_from(tandem, kind):
    algorithm, env, options = DISTRIBUTIONS[kind]
    tandem.train(algorithm=algorithm, env=env, steps=2100, evaluation=None, **options)
    tandem("export", "run", "--format", "onnx", "--distribution", "--output", "p.onnx")
    onnx.checker.check_model("p.onnx", full_check=True)
    session = onnxruntime.InferenceSession("p.onnx")
    if env == "Dispatch-v0":
        seen, mask = {"fragile": True, "zone": 2, "weight": [0.5]}, [True, False, True, True]
        line = {"observation": seen, "mask": mask}
        feed = {**seen, "weight": np.float32([0.5]), "mask": mask}
    else:
        line = [0.1, 0.2, -0.3, 0.4][: session.get_inputs()[0].shape[1]]
        feed = {"observation": np.float32(line)}
    rows = session.run(None, {name: np.array([value] * 2) for name, value in feed.items()})
    said = {output.name: row[1] for output, row in zip(session.get_outputs(), rows)}

    lines = (json.dumps(line) + "\n") * 4000
    answers = tandem("act", "run", "--details", "--temperature", 1, lines=lines).stdout
    answers = [json.loads(answer) for answer in answers.splitlines()]
    assert set(said) & {"probabilities", "value"} == set(answers[0]) - {"action"}
    for name in set(answers[0]) - {"action"}:
        np.testing.assert_allclose(said[name], answers[0][name], atol=1e-5)
    if algorithm == "dqn":
        return
    random = np.random.default_rng(1)
    if kind == "masked":
        ours = [answer["action"]["force"][0] for answer in answers]
        theirs = 10 * random.beta(said["alpha"], said["beta"], 4000)
    else:
        ours = [answer["action"][0] for answer in answers]
        theirs = 2 * np.tanh(random.normal(said["mean"], said["deviation"], 4000))
    shares = np.searchsorted(np.sort(theirs), np.sort(ours)) / 4000
    assert np.abs(shares - np.linspace(0, 1, 4000)).max() < 0.05
