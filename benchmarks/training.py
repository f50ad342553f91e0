"""Our agents against Stable-Baselines3's, with the same settings: `[cpu|cuda] [PART...]`.

Both get the same native batch of OSMRouting-v0, which stock has through `to_sb3`. The parts are
`speed`, `returns` and, only when named, `ablation`.
"""

import statistics
import sys
import time
import warnings
from contextlib import ExitStack
from typing import Any, NamedTuple
from unittest import mock

import gymnasium as gym
import numpy as np
import sb3_contrib
import stable_baselines3 as sb3
import torch

from maple_gym import agents
from maple_gym.agents.fast import ppo_steps, sac_steps
from maple_gym.agents.fast.adam import FusedAdam
from maple_gym.core.system.devices import check_device
from maple_gym.workflows.evaluation import evaluate
from maple_gym.wrappers import ContinuousActions, LearnedReward, to_sb3

ID, WEIGHTS = "OSMRouting-v0", {"safety": 2, "scenic": 1}
STOCK = {"ppo": sb3.PPO, "maskable-ppo": sb3_contrib.MaskablePPO, "sac": sb3.SAC}
TURNS, SEEDS = 7, 5


class Case(NamedTuple):
    agent: str
    num_envs: int
    steps: int  # of each timed turn
    settings: dict[str, Any] | None = None  # the shipped ones if None


def sized(n_steps: int, batch_size: int, width: int) -> dict[str, Any]:
    networks = {"net_arch": [width, width]}
    return {"n_steps": n_steps, "batch_size": batch_size, "n_epochs": 4, "policy_kwargs": networks}


CASES = {
    "PPO, shipped": Case("ppo", 256, 65_536),
    "PPO, 64 environments": Case("ppo", 64, 65_536, sized(128, 2048, 64)),
    "PPO, 4,096 environments": Case("ppo", 4096, 65_536, sized(16, 16_384, 256)),
    "PPO, SB3's defaults": Case("ppo", 1, 2048, {}),
    "MaskablePPO, shipped": Case("maskable-ppo", 256, 65_536),
    "SAC, shipped": Case("sac", 16, 3200),
    "SAC, SB3's defaults": Case("sac", 1, 150, {}),
}


def build(case: Case, ours: bool, device: str, seed: int = 0) -> Any:
    envs = LearnedReward(gym.make_vec(ID, case.num_envs), WEIGHTS)
    envs = ContinuousActions(envs) if case.agent == "sac" else envs
    config = agents.AGENTS[case.agent]
    shipped = config.settings(case.num_envs, envs.single_observation_space)
    settings = shipped if case.settings is None else case.settings
    kind = config.algorithm if ours else STOCK[case.agent]
    return kind("MlpPolicy", to_sb3(envs), seed=seed, device=device, **settings)


def rate(agent: Any, steps: int) -> float:
    before, began = agent.num_timesteps, time.perf_counter()
    agent.learn(steps, reset_num_timesteps=False, log_interval=None)
    if agent.device.type == "cuda":
        torch.cuda.synchronize()
    return (agent.num_timesteps - before) / (time.perf_counter() - began)


def speed(device: str) -> None:
    """Time the two agents in turns, after two to warm up, so that both meet the same noise."""
    for threads in (1, 2) if device == "cpu" else (1,):
        torch.set_num_threads(threads)
        for name, case in CASES.items():
            pair = [build(case, ours, device) for ours in (True, False)]
            turns = [[rate(agent, case.steps) for agent in pair] for _ in range(2 + TURNS)][2:]
            ours, stock = np.median(turns, axis=0)
            ratio = statistics.median(one / other for one, other in turns)
            print(
                f"{name}, {threads} threads: {ours:,.0f} steps a second against {stock:,.0f}, "
                f"{ratio:.2f}×",
                flush=True,
            )


def returns(device: str) -> None:
    torch.set_num_threads(1)
    unseen = gym.make(ID, split="test")
    for name in ("ppo", "sac"):
        config = agents.AGENTS[name]
        case = Case(name, config.num_envs, config.steps)
        for ours in (True, False):
            trained = (build(case, ours, device, seed).learn(case.steps) for seed in range(SEEDS))
            found = [-evaluate(agent, unseen, WEIGHTS).costs("agent").mean() for agent in trained]
            error = statistics.stdev(found) / SEEDS**0.5
            print(
                f"{name}, {'ours' if ours else 'stock'}: return {np.mean(found):.4f} ± {error:.4f}",
                flush=True,
            )


class PlainModules:
    """The policy's own modules under autograd, in place of `MLP`."""

    def __init__(self, hidden: Any, *heads: torch.nn.Module) -> None:
        self._hidden, self._heads = torch.nn.Sequential(*hidden), heads

    def __call__(self, inputs: torch.Tensor, frozen: bool = False) -> torch.Tensor:
        features = self._hidden(inputs)
        outputs = [head(features) for head in self._heads]
        return (torch.cat(outputs, dim=1) if len(outputs) > 1 else outputs[0]).T


class PlainStep(FusedAdam):
    """The optimizer's own `step`, in place of `FusedAdam`."""

    fused: bool | None = None

    def __init__(self, optimizer: torch.optim.Optimizer) -> None:
        super().__init__(optimizer)
        self._optimizer, self._group["fused"] = optimizer, self.fused

    def minimize(self, loss: torch.Tensor, max_norm: Any = None) -> None:
        grads = torch.autograd.grad(loss, self._parameters)
        for parameter, gradient in zip(self._parameters, grads, strict=True):
            parameter.grad = gradient
        if max_norm is not None:
            torch.nn.utils.clip_grad_norm_(self._parameters, max_norm)
        self._optimizer.step()


class PlainFusedStep(PlainStep):
    fused = True


ABLATIONS: dict[str, dict[str, type]] = {
    "ours": {},
    "plain modules": {"MLP": PlainModules},
    "Adam().step": {"FusedAdam": PlainStep},
    "Adam(fused=True).step": {"FusedAdam": PlainFusedStep},
}


def cpu_seconds(agent: Any, steps: int, replacements: dict[str, type]) -> float:
    with ExitStack() as stack:
        for module in (ppo_steps, sac_steps) if replacements else ():
            stack.enter_context(mock.patch.multiple(module, **replacements))
        began = time.process_time()
        agent.learn(steps, reset_num_timesteps=False, log_interval=None)
        return time.process_time() - began


def ablation(device: str) -> None:
    """Time PyTorch's plain calls in place of each hand-written piece, always on one CPU thread."""
    torch.set_num_threads(1)
    for name in ("PPO, shipped", "SAC, shipped"):
        case = CASES[name]
        runs = [(build(case, True, "cpu"), replaced) for replaced in ABLATIONS.values()]
        turns = [
            [cpu_seconds(agent, case.steps // 4, replaced) for agent, replaced in runs]
            for _ in range(4 + 3 * TURNS)  # SAC only collects until the third turn
        ]
        ratios = np.median([np.divide(turn, turn[0]) for turn in turns[4:]], axis=0)
        shown = (f"{label} {ratio:.3f}" for label, ratio in zip(ABLATIONS, ratios, strict=True))
        print(f"{name}, CPU time relative to ours: {', '.join(shown)}", flush=True)


if __name__ == "__main__":
    device, *parts = sys.argv[1:] or ["cpu"]
    check_device(device)
    warnings.filterwarnings("ignore", "You are trying to run .* on the GPU")
    print(torch.cuda.get_device_name() if device == "cuda" else "On the CPU")
    for part in parts or ("speed", "returns"):
        {"speed": speed, "returns": returns, "ablation": ablation}[part](device)
