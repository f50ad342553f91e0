import gymnasium as gym
import numpy as np
import pytest

from maple_gym import TrainingError, agents

SMALL = {
    agents.PPO: {"n_steps": 8, "batch_size": 8},
    agents.SAC: {"learning_starts": 8, "batch_size": 8, "buffer_size": 99},
}


class Faulty(gym.Wrapper):
    """A pendulum whose 20th step gives `value` in place of the result with the index `part`."""

    def __init__(self, part, value):
        super().__init__(gym.make("Pendulum-v1", disable_env_checker=True))
        self.part, self.value, self.steps = part, value, 0

    def step(self, action):
        result, self.steps = list(self.env.step(action)), self.steps + 1
        if self.steps == 20:
            result[self.part] = self.value
        return tuple(result)


@pytest.mark.parametrize("kind", SMALL)
@pytest.mark.parametrize(
    ("part", "value", "cause"),
    [(0, np.float32([0, np.nan, 0]), r"observation\[1\] of .* is nan"), (1, -np.inf, "reward of")],
)
def test_a_bad_number_is_named_before_it_is_learned(kind, part, value, cause):
    agent = kind("MlpPolicy", Faulty(part, value), **SMALL[kind])
    with pytest.raises(TrainingError, match=f"at step 20: the {cause}"):
        agent.learn(50)
    assert all(weights.isfinite().all() for weights in agent.policy.parameters())


@pytest.mark.parametrize("kind", SMALL)
@pytest.mark.parametrize("settings", [{}, {"use_sde": True}], ids=["fast", "stock"])
def test_divergence_is_named_and_spoils_no_checkpoint(kind, settings, device, tmp_path):
    def build(rate):
        env = gym.make("Pendulum-v1")
        return kind("MlpPolicy", env, rate, seed=0, device=device, **SMALL[kind], **settings)

    agents.learn_or_resume(build(1e-3), 16, tmp_path)
    with pytest.raises(TrainingError, match=r"diverged at step .* learning_rate \(1e\+30\)"):
        agents.learn_or_resume(build(1e30), 200, tmp_path)
    assert agents.learn_or_resume(build(1e-3), 32, tmp_path).num_timesteps == 32
