"""`imitation`'s PreferenceComparisons on Pendulum: `SEED STEPS QUESTIONS`.

`benchmarks.christiano` runs this in a virtual environment of its own. The settings are those that
imitation's tutorial tuned for Pendulum, with the 60 iterations that it advises.
"""

import contextlib
import json
import sys
import tempfile
import time

import gymnasium as gym
import numpy as np
import torch
from imitation.algorithms import preference_comparisons as comparisons
from imitation.policies.base import FeedForward32Policy, NormalizeFeaturesExtractor
from imitation.rewards.reward_nets import BasicRewardNet
from imitation.util import logger
from imitation.util.networks import RunningNorm
from imitation.util.util import make_vec_env
from stable_baselines3 import PPO


def trained(seed: int, steps: int, questions: int, folder: str) -> PPO:
    rng, quiet = np.random.default_rng(seed), logger.configure(folder, [])
    torch.manual_seed(seed)
    envs = make_vec_env("Pendulum-v1", rng=rng)
    spaces = envs.observation_space, envs.action_space
    reward = BasicRewardNet(*spaces, normalize_input_layer=RunningNorm)
    normalized = {
        "features_extractor_class": NormalizeFeaturesExtractor,
        "features_extractor_kwargs": {"normalize_class": RunningNorm},
    }
    agent = PPO(
        FeedForward32Policy,
        envs,
        policy_kwargs=normalized,
        seed=seed,
        n_steps=2048 // envs.num_envs,
        ent_coef=0.01,
        learning_rate=2e-3,
        clip_range=0.1,
        gamma=0.97,
    )
    model, loss = comparisons.PreferenceModel(reward), comparisons.CrossEntropyRewardLoss()
    comparisons.PreferenceComparisons(
        comparisons.AgentTrainer(agent, reward, envs, rng, exploration_frac=0.05),
        reward,
        num_iterations=60,
        fragmenter=comparisons.RandomFragmenter(rng, warning_threshold=0),
        preference_gatherer=comparisons.SyntheticGatherer(rng=rng),
        reward_trainer=comparisons.BasicRewardTrainer(model, loss, rng, epochs=3),
        initial_epoch_multiplier=4,
        custom_logger=quiet,
    ).train(steps, questions)
    return agent


def mean_return(agent: PPO, episodes: int = 50) -> float:
    env, total = gym.make("Pendulum-v1"), 0.0
    for seed in range(episodes):
        (seen, _), ended = env.reset(seed=seed), False
        while not ended:
            seen, reward, _, ended, _ = env.step(agent.predict(seen, deterministic=True)[0])
            total += reward
    return total / episodes


if __name__ == "__main__":
    torch.set_num_threads(1)
    began = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(sys.stderr):
        agent = trained(*map(int, sys.argv[1:]), folder)
    seconds = time.perf_counter() - began
    print(json.dumps({"seconds": seconds, "return": mean_return(agent)}))
