import json
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from safetensors import safe_open

SHORT = {"algorithm": "ppo", "steps": 60, "rollout_steps": 30, "evaluation": None}


def sampled(timeout=None, **kwargs):
    return {
        "name": "gym:tasks:Sampled-v0",
        "kwargs": kwargs,
        "timeout": timeout,
        "startup_timeout": 60,
    }


def fields(value, name=""):
    """A Dict's entries and a Tuple's, by Tandem's names."""
    if name in ("pair", "") and isinstance(value, list):
        value = {str(i): part for i, part in enumerate(value)}
    if not isinstance(value, dict):
        return {name: value}
    prefix = f"{name}/" if name else ""
    return {key: x for own, part in value.items() for key, x in fields(part, prefix + own).items()}


def diary_of_an_evaluation(tandem, kind):
    tandem.train(
        **SHORT,
        env=sampled(kind=kind),
        environments=3,
        network={"output_scale": 30, "embedder": "empty"},
    )
    tandem("eval", "run", "--episodes", 3, "--env", json.dumps(sampled(kind=kind, diary="diary")))
    return [json.loads(line) for line in Path("diary").read_text().splitlines()]


def test_every_kind_of_space_crosses_in_both_directions(tandem):
    diary = diary_of_an_evaluation(tandem, "mixed")
    answers = tandem.act("run", [fields(seen) for seen, _ in diary])
    assert len(answers) == 30 and len({answer["0"] for answer in answers}) > 1
    for answer, (_, taken) in zip(answers, diary):
        answer["1/count"] = np.round(answer["1/count"])
        for name, value in fields(taken).items():
            np.testing.assert_allclose(np.ravel(value), np.ravel(answer[name]), rtol=1e-6)


def test_an_image_comes_with_its_channels_first(tandem):
    diary = diary_of_an_evaluation(tandem, "picture")
    spec = json.loads(safe_open("run/policy.safetensors", "np").metadata()["spec"])
    assert spec["environment"]["observation"][0]["shape"] == [3, 12, 10]
    answers = tandem.act("run", [np.transpose(seen, (2, 0, 1)).tolist() for seen, _ in diary])
    assert answers == [taken for _, taken in diary] and len(set(answers)) > 1


@pytest.mark.parametrize(
    "fault, status, words",
    [
        ("print", 0, "from C"),
        ("raise", 1, "failed in a step: RuntimeError: the gearbox broke"),
        ("exit", 1, "exited with status 3 before it answered a step"),
        ("hang", 1, "did not answer a step within the timeout of 2 s"),
        ("shape", 1, "the observation has the shape (4,), but its space has (3,)"),
        ("nan", 2, "observation[0] is nan"),
    ],
)
def test_a_faulty_environment_is_named_or_tolerated(tandem, fault, status, words):
    config = tandem.config(**SHORT, env=sampled(fault=fault, timeout=2))
    done = tandem("train", config, "--out", "run", "--json", status=status)
    assert words in done.stderr and "from" not in done.stdout
    tandem("train", "--resume", "run", "--set", "env.kwargs.fault=null")


@pytest.mark.parametrize(
    "env, words",
    [
        ("gym:CartPol-v1", "Did you mean: `CartPole`?"),
        ("gym:nowhere:Maze-v0", "No module named 'nowhere'"),
        (sampled(kind="text"), "the observation is a Text space"),
        (sampled(colour="red"), "unexpected keyword argument 'colour'"),
    ],
)
def test_an_environment_that_cannot_start_is_bad_input(tandem, env, words):
    assert words in tandem("train", tandem.config(**SHORT, env=env), status=2).stderr
    assert not Path("runs").exists()


def test_arguments_arrive_as_written_and_survive_a_resume(tandem):
    note = [np.inf, -np.inf, np.nan, "1.000", "inf", 10.0, 2**64 + 1, {"A": [np.inf], "a": "07"}]
    config = tandem.config(**SHORT, env=sampled(note=note))
    assert f"note = {note!r};" in tandem("train", config, "--out", "run").stderr
    assert f"note = {note!r};" in tandem("train", "--resume", "run", "--steps", 90).stderr
    assert f"note = {note!r};" in tandem("eval", "run", "--episodes", 1).stderr
    done = tandem("train", config, "--out", "set", "--set", "env.kwargs.note=-inf")
    assert "note = -inf;" in done.stderr


def test_the_order_of_a_dict_changes_nothing(tandem):
    def dials(order):
        return {"name": "gym:tasks:Dials-v0", "kwargs": {"order": order}}

    def outcome(order):
        env, resumed, started = json.dumps(dials(order)), f"resumed{order}", f"started{order}"
        tandem.train(**SHORT, env=dials(1), out=resumed)
        score = tandem("eval", resumed, "--episodes", 3, "--env", env).stdout
        tandem("train", "--resume", resumed, "--steps", 120, "--set", f"env={env}")
        tandem.train("--from", resumed, **SHORT, env=dials(order), out=started)
        return score, tandem.act(started, [{"高度": 1, "速度": [0.5, -1]}])

    assert outcome(-1) == outcome(1)


def test_the_working_folder_lends_environments_and_hides_nothing(tandem):
    Path("numpy.py").write_text("raise SystemExit(9)")
    Path("mine.py").write_text(
        "import gymnasium, tasks\ngymnasium.register('Mine-v0', tasks.Sampled)"
    )
    tandem.train(**SHORT, env={"name": "gym:mine:Mine-v0", "kwargs": {"max_episode_steps": 7}})
    assert json.loads(tandem("eval", "run", "--episodes", 2, "--json").stdout)["mean_return"] == 7
    assert "add --env" in tandem("eval", "run/policy.safetensors", status=2).stderr


def test_copies_and_threads_repeat_a_seed(tandem):
    for out in "ab":
        tandem.train(
            algorithm="ppo",
            env="gym:CartPole-v1",
            steps=2200,
            environments=4,
            threads=2,
            evaluation=None,
            out=out,
        )
    assert Path("a/policy.safetensors").read_bytes() == Path("b/policy.safetensors").read_bytes()


BUNDLED = ["CartPole-v1", "Pendulum-v1", "Acrobot-v1", "MountainCar-v0", "MountainCarContinuous-v0"]


@pytest.mark.parametrize("name", BUNDLED)
def test_a_bundled_task_has_gymnasiums_spaces(tandem, name):
    tandem.train(**SHORT, env=name)
    tandem("eval", "run", "--env", f"gym:{name}", "--episodes", 1)


@pytest.mark.long
@pytest.mark.parametrize(
    "preset", ["ppo-cartpole", "sac-pendulum", "ppo-acrobot", "dqn-mountaincar", "ddpg-mountaincar"]
)
def test_a_policy_scores_the_same_in_gymnasium(tandem, preset):
    tandem("train", preset, "--out", "run", "--seed", 501)
    name = json.loads(Path("run/config.json").read_text())["env"]
    ours, theirs = (
        json.loads(tandem("eval", "run", "--env", env, "--json").stdout)
        for env in (name, f"gym:{name}")
    )
    noise = np.hypot(ours["std_return"], theirs["std_return"]) / np.sqrt(ours["episodes"])
    print(f"\n{preset}: {ours} here, {theirs} there, standard error {noise:.2f}")
    assert abs(ours["mean_return"] - theirs["mean_return"]) <= 3 * noise
    assert ours["mean_return"] > {"CartPole-v1": 400, "MountainCarContinuous-v0": 50}.get(
        name, -190
    )


# Blackjack's best play earns about -0.04, and chance -0.39.
@pytest.mark.long
@pytest.mark.parametrize(
    "algorithm, name, steps, bar",
    [
        ("ppo", "CartPole-v1", 100_000, gymnasium.spec("CartPole-v1").reward_threshold),
        ("dqn", "CartPole-v1", 100_000, gymnasium.spec("CartPole-v1").reward_threshold),
        ("sac", "Pendulum-v1", 20_000, -175),
        ("ppo", "Blackjack-v1", 100_000, -0.1),
        ("dqn", "FrozenLake-v1", 100_000, 0.6),
        ("ppo", "InvertedPendulum-v5", 100_000, 950),
        ("sac", "Reacher-v5", 100_000, -6),
    ],
)
def test_default_options_learn(tandem, algorithm, name, steps, bar):
    scores = []
    for seed in (501, 502, 503):
        tandem.train(
            algorithm=algorithm,
            env=f"gym:{name}",
            steps=steps,
            seed=seed,
            evaluation={"final_episodes": 0},
            out=str(seed),
        )
        episodes = 10_000 if name == "Blackjack-v1" else 20 if "Inverted" in name else 200
        scores.append(
            json.loads(tandem("eval", seed, "--episodes", episodes, "--json").stdout)["mean_return"]
        )
    print(f"\n{algorithm} on {name}, {steps} steps: {np.round(scores, 3)}")
    assert np.median(scores) >= bar
