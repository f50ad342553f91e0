"""Adding an agent of one's own."""

import gymnasium as gym
import pytest
import stable_baselines3 as sb3
from gymnasium import spaces

from maple_gym import InputError, agents
from maple_gym.agents.settings import TrainingConfig
from maple_gym.workflows.train import train
from maple_gym.wrappers import LearnedReward
from tests.own import pendulum

ID, WEIGHTS = "OSMRouting-v0", {"safety": 1}


def test_a_stock_algorithm_trains_by_its_name(monkeypatch, tmp_path):
    monkeypatch.setitem(agents.AGENTS, "a2c", TrainingConfig(sb3.A2C, 4, 80, {"gamma": 0.5}))
    train(ID, tmp_path / "run", simulate=WEIGHTS, questions=0, agent="a2c", quiet=True)
    saved = sb3.A2C.load(tmp_path / "run" / "policy.zip", device="cpu")
    assert (saved.n_envs, saved.num_timesteps, saved.gamma) == (4, 80, 0.5)


def test_a_tasks_settings_replace_the_configs_and_the_callers_replace_both(env, monkeypatch):
    ours = {"gamma": 0.5, "n_steps": 2, "ent_coef": 0.1}
    monkeypatch.setitem(agents.AGENTS, "a2c", TrainingConfig(sb3.A2C, 4, 80, ours))
    training = {"a2c": {"n_steps": 3, "ent_coef": 0.2, "steps": 99}}
    monkeypatch.setattr(env.unwrapped.task, "training", training, raising=False)
    agent = agents.make("a2c", LearnedReward(env, WEIGHTS), device="cpu", ent_coef=0.3)
    assert (agent.gamma, agent.n_steps, agent.ent_coef) == (0.5, 3, 0.3)
    assert agents.recipe_for("a2c", env).steps == 99


def test_the_action_spaces_that_a_config_names_are_adapted_to_or_refused(monkeypatch):
    for name, kind, space in (("td3", sb3.TD3, spaces.Box), ("dqn", sb3.DQN, spaces.Discrete)):
        config = TrainingConfig(kind, 2, 8, {"buffer_size": 16}, action_spaces=(space,))
        monkeypatch.setitem(agents.AGENTS, name, config)
        agent = agents.make(name, LearnedReward(gym.make_vec(ID, 2), WEIGHTS)).learn(8)
        assert isinstance(agent.action_space, space)
    with pytest.raises(InputError, match="'dqn' cannot take actions from Box"):
        agents.make("dqn", LearnedReward(pendulum(), {"upright": 1}))
