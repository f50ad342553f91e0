import os
import signal

import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3.common.callbacks import BaseCallback, CallbackList
from stable_baselines3.common.vec_env import VecNormalize

from maple_gym import InputError, Maple, SimulatedTeacher, agents
from maple_gym.wrappers import LearnedReward, to_sb3
from tests.own import line

SMALL = {
    "ppo": {"n_steps": 4, "batch_size": 16, "n_epochs": 1},
    "dpo": {},
    "sac": {"learning_starts": 32, "batch_size": 8, "buffer_size": 80, "gradient_steps": 1},
}


def build(name, preference=None, **settings):
    envs = LearnedReward(gym.make_vec("Line-v0", 8), preference or {"right": 1})
    return agents.make(name, envs, seed=0, **SMALL[name] | settings)


class At(BaseCallback):
    def __init__(self, step, act):
        super().__init__()
        self.step, self.act = step, act

    def _on_step(self):
        if self.num_timesteps == self.step:
            self.act()
        return True


def sending(number):
    return lambda: os.kill(os.getpid(), number)


def assert_same(one, other):
    ours, theirs = (
        {name: part.get("state", part) for name, part in agent.get_parameters().items()}
        for agent in (one, other)
    )
    # PyTorch loads Adam's count of steps onto the CPU, and the next update moves it back.
    torch.testing.assert_close(ours, theirs, rtol=0, atol=0, check_device=False)
    assert (one.num_timesteps, one._n_updates) == (other.num_timesteps, other._n_updates)


@pytest.mark.skipif(os.name == "nt", reason="On Windows, os.kill ends the process at once")
@pytest.mark.parametrize("name", SMALL)
@pytest.mark.parametrize(
    ("number", "error"), [(signal.SIGINT, KeyboardInterrupt), (signal.SIGTERM, SystemExit)]
)
def test_a_signal_loses_nothing(name, number, error, device, tmp_path):
    first = build(name, device=device)
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    with pytest.raises(error):
        agents.learn_or_resume(first, 320, tmp_path, callback=At(168, sending(number)))
    signal.signal(signal.SIGINT, usual)
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL

    second = agents.learn_or_resume(build(name, device=device), 1, tmp_path)
    assert_same(first, second)
    if name == "sac":
        assert torch.equal(first.log_ent_coef, second.log_ent_coef)
        for array in ("observations", "actions", "rewards", "dones", "concepts", "pos", "full"):
            np.testing.assert_array_equal(*(vars(a.replay_buffer)[array] for a in (first, second)))
    third = agents.learn_or_resume(build(name, device=device), 320, tmp_path)
    assert 320 <= third.num_timesteps <= 360
    assert third._n_updates > first._n_updates > 0


def test_checkpoints_are_written_now_and_then_and_hold_no_pickle(tmp_path):
    copied = []
    copy = At(168, lambda: copied.append((tmp_path / "a" / "agent.npz").read_bytes()))
    agents.learn_or_resume(build("ppo"), 320, tmp_path / "a", callback=copy, seconds=0)
    (tmp_path / "agent.npz").write_bytes(copied[0])
    assert agents.learn_or_resume(build("ppo"), 1, tmp_path).num_timesteps == 160
    with np.load(tmp_path / "agent.npz", allow_pickle=False) as file:
        assert all(array.dtype != object for array in file.values())


def test_the_learner_comes_back_and_is_asked_only_what_is_left(tmp_path):
    person, asked = SimulatedTeacher({"Still": 1}), []

    def teacher(query):
        asked.append(query)
        if len(asked) == 3:
            raise KeyboardInterrupt
        return person(query)

    def run():
        learner = Maple(line(), seed=0)
        agent, asking = build("sac", learner), agents.AskWhileTraining(learner, teacher, 5)
        return learner, agents.learn_or_resume(agent, 320, tmp_path, callback=[asking])

    with pytest.raises(KeyboardInterrupt):
        run()
    with pytest.raises(InputError, match="Pass learner="):
        agents.learn_or_resume(build("sac"), 320, tmp_path)
    learner, agent = run()
    assert (len(learner.answers), len(asked)) == (5, 6)
    np.testing.assert_allclose(agent.replay_buffer.reward_weights, learner.weight_vector)


def test_a_users_list_of_callbacks_stays_whole_and_its_learner_is_saved(tmp_path):
    class Stopping(CallbackList):
        def _on_step(self):
            return super()._on_step() and self.num_timesteps < 64

    learner = Maple(line(), seed=0)
    callback = Stopping([agents.AskWhileTraining(learner, SimulatedTeacher({"Still": 1}), 1)])
    agent = agents.learn_or_resume(build("ppo", learner), 320, tmp_path, callback=callback)
    assert (agent.num_timesteps, (tmp_path / "preference.json").exists()) == (64, True)


def test_a_schedule_and_running_means_go_on_from_where_they_were(tmp_path):
    def normalized():
        envs = VecNormalize(to_sb3(LearnedReward(gym.make_vec("Line-v0", 8), {"right": 1})))
        return agents.make("ppo", envs, **SMALL["ppo"], learning_rate=lambda left: left / 100)

    first, second, rates = agents.learn_or_resume(normalized(), 160, tmp_path), normalized(), []
    agents.learn_or_resume(second, 160, tmp_path)
    assert second.env.obs_rms.mean == first.env.obs_rms.mean != 0
    note = At(200, lambda: rates.append(second.policy.optimizer.param_groups[0]["lr"]))
    agents.learn_or_resume(second, 320, tmp_path, callback=note)
    assert rates == [pytest.approx((1 - 192 / 320) / 100)]


def test_another_runs_checkpoint_or_a_broken_one_is_refused_and_kept(tmp_path):
    agents.learn_or_resume(build("ppo"), 32, tmp_path)
    saved = (tmp_path / "agent.npz").read_bytes()
    others = {
        "weights": build("ppo", {"Still": 1}),
        "algorithm": build("sac"),
        "environment": agents.PPO("MlpPolicy", "CartPole-v1"),
        "networks": build("ppo", policy_kwargs={"net_arch": [5]}),
    }
    for difference, other in others.items():
        with pytest.raises(InputError, match=f"differs from this one in its {difference}"):
            agents.learn_or_resume(other, 64, tmp_path)
    assert (tmp_path / "agent.npz").read_bytes() == saved
    (tmp_path / "agent.npz").write_bytes(saved[:999])
    with pytest.raises(InputError, match="not a whole checkpoint"):
        agents.learn_or_resume(build("ppo"), 64, tmp_path)
