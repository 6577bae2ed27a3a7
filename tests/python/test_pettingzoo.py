import json
from pathlib import Path

import pytest

QUICK = {"algorithm": "ppo", "rollout_steps": 256, "epochs": 4, "environments": 4}


def nim(**kwargs):
    return {"name": "pettingzoo:zoo", "api": "aec", "kwargs": kwargs}


@pytest.mark.parametrize("masks", ["observation", "info"])
def test_a_game_of_turns_is_solved_by_self_play(tandem, masks):
    tandem.train(**QUICK, env=nim(masks=masks), steps=12000, learning_rate=0.003, self_play={})
    asked = [{"observation": x, "mask": [1, x > 1, x > 2]} for x in (7, 3, 2, 1)]
    assert tandem.act("run", asked) == [2, 2, 1, 0]
    result = json.loads(tandem("match", "run", "run", "--games", 10, "--json").stdout)
    assert (result["wins"], result["draws"], result["losses"]) == (5, 0, 5)


def test_players_join_and_leave_with_spaces_of_their_own(tandem):
    options = {**QUICK, "environments": 1, "critic_only": ["state"]}
    result = tandem.train(**options, env="pettingzoo:zoo", steps=600)
    assert result["steps"] == 600 and result["mean_return"] == 2
    assert result["info"] == {"return/late": 2, "return/runner": 1, "return/walker": 3}
    assert len(list(Path("run").glob("*.policy.safetensors"))) == 3
    resumed = tandem("train", "--resume", "run", "--steps", 700, "--json")
    assert json.loads(resumed.stdout)["steps"] >= 700


def test_teams_decide_who_wins(tandem):
    env = {"name": "pettingzoo:zoo", "teams": {"early": ["*er"]}}
    done = tandem("match", "random", "random", "--env", json.dumps(env), "--games", 4, "--json")
    assert json.loads(done.stdout)["draws"] == 4


@pytest.mark.parametrize(
    "env, words",
    [
        (nim(fault="shape"), "player 'second': the observation['observation'] has the shape (2,)"),
        (nim(fault="stranger"), "'third' is not among its possible_agents"),
        ({**nim(), "teams": {"red": ["frist"]}}, "env.teams names 'frist'"),
        ({**nim(), "info": {"x": "sum"}}, "env.info does not work with a PettingZoo game"),
        ("pettingzoo:no_such_game", "cannot import no_such_game"),
        ("pettingzoo:json", "it has no function env()"),
    ],
)
def test_a_fault_is_named(tandem, env, words):
    config = tandem.config(**QUICK, env=env, steps=100)
    assert words in tandem("train", config, status=1 if "fault" in str(env) else 2).stderr
