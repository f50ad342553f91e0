"""The checkpoint's file, which holds an agent's state as arrays and JSON, with no pickle."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import torch

from maple_gym.agents.checked import torch_variables
from maple_gym.agents.fast.relabel import allocate_concepts
from maple_gym.agents.fast.replay import COLUMNS
from maple_gym.core.errors import InputError, first_line
from maple_gym.core.options import match_version_1, option_fields
from maple_gym.core.stack import find_task
from maple_gym.core.system.files import atomic_write, read_arrays
from maple_gym.wrappers.sb3.infos import select_rows

VERSION = 2
COUNTERS = ("num_timesteps", "_n_updates", "_episode_num")


def identify_run(agent: Any, fixed_weights: bool) -> dict[str, Any]:
    """Return what another run must share with this one to resume it, as JSON values."""
    env, buffer = agent.get_env(), getattr(agent, "replay_buffer", None)
    task, has_weights = find_task(env), fixed_weights and env.has_attr("reward_weights")
    spec = env.get_attr("spec", 0)[0] if env.has_attr("spec") else None
    return {
        "environment": [task.id, dict(task.options)] if task else spec and spec.id,
        "weights": env.get_attr("reward_weights", 0)[0].round(6).tolist() if has_weights else None,
        "algorithm": type(agent).__name__,
        "networks": [list(parameter.shape) for parameter in agent.policy.parameters()],
        "optimizers": agent._get_torch_save_params(),
        "normalization": len(_running_means(agent)),
        "replay buffer's size": buffer and buffer.rewards.shape,
    }


def write_checkpoint(path: Path, agent: Any, run: dict[str, Any]) -> None:
    arrays: list[Any] = []

    def encode(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        arrays.append(value.detach().cpu().numpy() if isinstance(value, torch.Tensor) else value)
        return {"array": len(arrays) - 1}

    buffer = getattr(agent, "replay_buffer", None)
    state = {
        "version": VERSION,
        "purpose": run,
        "counters": {name: getattr(agent, name) for name in COUNTERS},
        "parameters": agent.get_parameters(),
        "variables": torch_variables(agent),
        "statistics": [vars(each) for each in _running_means(agent)],
        "replay": buffer and _buffer_state(buffer),
    }
    text = json.dumps(state, default=encode)
    with atomic_write(path) as file:
        np.savez(file, *arrays, state=np.array(text), allow_pickle=False)


def restore_checkpoint(path: Path, agent: Any, run: dict[str, Any]) -> None:
    """Load the file into the agent, which then starts new episodes. Refuse another run's file."""
    state = _read(path)
    if state["version"] > VERSION:
        raise InputError(f"{str(path)!r} is from a later maple-gym. Upgrade to carry it on.")
    for name, ours in json.loads(json.dumps(run)).items():
        saved = state["purpose"].get(name)
        if state["version"] == 1 and name == "environment" and _matches_version_1(saved, ours):
            continue
        if saved != ours:
            raise InputError(
                f"{str(path)!r} is of a run that differs from this one in its {name}. Repeat that "
                "run's settings, or name another folder."
            )
    agent.set_parameters({name: _tensors(part) for name, part in state["parameters"].items()})
    for name, variable in torch_variables(agent).items():
        variable.data.copy_(torch.as_tensor(state["variables"][name]))
    for running_mean, saved in zip(_running_means(agent), state["statistics"], strict=True):
        vars(running_mean).update(saved)
    vars(agent).update(state["counters"], _last_obs=None)
    if state["replay"]:
        _restore_buffer(agent.replay_buffer, state["replay"])
    if agent.seed is not None:  # or it would meet the first run's episodes again
        agent.set_random_seed((agent.seed + agent.num_timesteps) % 2**32)


def _matches_version_1(saved: Any, ours: Any) -> bool:
    """Compare two [id, options], allowing that version 1 misnamed a user's environment."""
    if not (isinstance(saved, list) and isinstance(ours, list)):
        return False
    is_same = saved[0] == ours[0] or not (option_fields(saved[0]) or option_fields(ours[0]))
    return is_same and match_version_1(ours[0], saved[1], ours[1])


def _read(path: Path) -> dict[str, Any]:
    try:
        arrays = read_arrays(path)
        return json.loads(
            arrays["state"].item(),
            object_hook=lambda d: arrays[f"arr_{d['array']}"] if d.keys() == {"array"} else d,
        )
    except (ValueError, KeyError) as error:
        raise InputError(
            f"{str(path)!r} is not a whole checkpoint ({first_line(error)}). Move it away."
        ) from error


def _running_means(agent: Any) -> list[Any]:
    if (env := agent.get_vec_normalize_env()) is None:
        return []
    means = env.obs_rms if env.norm_obs else {}
    return [env.ret_rms, *(means.values() if isinstance(means, dict) else [means])]


def _tensors(value: Any) -> Any:
    if isinstance(value, dict):  # JSON has made text of an optimizer's numbered keys
        return {int(key) if key.isdigit() else key: _tensors(part) for key, part in value.items()}
    return torch.as_tensor(value) if isinstance(value, np.ndarray) else value


def _buffer_state(buffer: Any) -> dict[str, Any]:
    names = [name for name in (*COLUMNS, "concepts") if hasattr(buffer, name)]
    rows = {name: select_rows(getattr(buffer, name), slice(buffer.size())) for name in names}
    weights = getattr(buffer, "reward_weights", None)
    return {"rows": rows, "pos": buffer.pos, "full": buffer.full, "reward_weights": weights}


def _restore_buffer(buffer: Any, saved: dict[str, Any]) -> None:
    buffer.pos, buffer.full = saved["pos"], saved["full"]
    if saved["reward_weights"] is not None:
        allocate_concepts(buffer, saved["reward_weights"])
    for name, rows in saved["rows"].items():
        if isinstance(rows, dict):
            for key, part in rows.items():
                getattr(buffer, name)[key][: len(part)] = part
        else:
            getattr(buffer, name)[: len(rows)] = rows
