"""Every release must open these files whole. Add to them, and never write them again."""

import json
import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from maple_gym import Maple, agents, task_of
from maple_gym.workflows.study.runs import Outcome
from tests.agents.test_checkpoint import build

HERE = Path(__file__).parent


def test_a_preference_from_a_map(env):
    path = HERE / "preference-v1.json"
    saved, loaded = json.loads(path.read_text()), Maple.load(path, env)
    assert loaded.instruction == saved["instruction"]
    assert [vars(told) for told in loaded.feedback] == [
        answer["feedback"] | {"seconds": None} for answer in saved["answers"]
    ]
    per_unit = [saved["weights"][c["name"]] / c["scale"] for c in saved["concepts"]]
    ratios = np.divide([loaded.weights[c.name] / c.scale for c in loaded.concepts], per_unit)
    np.testing.assert_allclose(ratios, ratios[0])


@pytest.mark.parametrize("version", [1, 2])
def test_a_preference_with_every_key_is_saved_again_as_it_was(version, tmp_path):
    path, again = HERE / f"preference-v{version}-every-key.json", tmp_path / "again.json"
    Maple.load(path, gym.make("HomeGrid-v0")).save(again)
    before, after = (json.loads(one.read_text()) for one in (path, again))
    assert all(before[key] for key in before if key != "seed")
    assert after.pop("weights") == pytest.approx(before.pop("weights"))
    if version == 1:
        before |= {"version": 2, "arrays": {}}
        before["environment"]["folder"] = None
    assert after == before


@pytest.mark.parametrize(
    ("name", "version", "total"), [("ppo", 1, 1.774963), ("sac", 1, 0.028892), ("ppo", 2, 1.774963)]
)
def test_a_checkpoint_gives_its_networks_back_and_trains_on(name, version, total, tmp_path):
    """`total` was the sum of the policy's parameters when it was written."""
    shutil.copy(HERE / f"{name}-v{version}.npz", tmp_path / "agent.npz")
    agent = agents.learn_or_resume(build(name, policy_kwargs={"net_arch": [4]}), 1, tmp_path)
    restored = sum(part.double().sum().item() for part in agent.policy.parameters())
    assert (restored, agent.num_timesteps) == (pytest.approx(total, abs=1e-6), 64)
    assert name == "ppo" or agent.replay_buffer.size() * agent.n_envs == 64
    assert agents.learn_or_resume(agent, 128, tmp_path)._n_updates > 2


@pytest.mark.parametrize("version", [1, 2])
def test_a_studys_run_opens_and_its_trajectories_replay(version):
    text, task = (HERE / f"run-v{version}.json").read_text(), task_of(gym.make("HomeGrid-v0"))
    outcome = Outcome.model_validate_json(text)
    saved = {key: value for key, value in json.loads(text).items() if key != "checksum"}
    assert (outcome.model_dump(exclude_unset=True), len(outcome.exchanges)) == (saved, 2)
    for saved in outcome.exchanges[0].trajectories:
        replayed = saved.restored(task, np.ones(5)).step_concepts.sum(axis=0)
        np.testing.assert_allclose(replayed, saved.concepts, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "total"),
    [("ppo", 5.332585), ("maskable-ppo", 5.332585), ("sac", -4.251305), ("dpo", 5.641072)],
)
def test_a_policy_opens(name, total):
    """`total` was the sum of the policy's parameters when it was written."""
    agent = agents.AGENTS[name].algorithm.load(HERE / f"policy-{name}-0.1.0.zip", device="cpu")
    assert sum(part.double().sum().item() for part in agent.policy.parameters()) == pytest.approx(
        total
    )
    env = gym.make("MachineMaintenance-v0")
    assert agents.policy_of(agent, env)(env.reset(seed=0)[0]) in env.action_space
