"""All that an agent has learned, as a file of arrays and JSON. It holds no pickle."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.save_util import recursive_getattr

from maple_gym.agents.fast.relabel import make_room_for_concepts
from maple_gym.agents.fast.replay import COLUMNS
from maple_gym.core.errors import InputError, first_line
from maple_gym.core.options import declared, match_version_1
from maple_gym.core.system.files import atomic_write, read_arrays
from maple_gym.wrappers.sb3.infos import taken

VERSION = 2
COUNTERS = ("num_timesteps", "_n_updates", "_episode_num")


def write_snapshot(path: Path, agent: Any, purpose: dict[str, Any]) -> None:
    """`purpose` is what a run must share with this one to carry it on."""
    arrays: list[Any] = []

    def set_aside(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        arrays.append(value.detach().cpu().numpy() if isinstance(value, torch.Tensor) else value)
        return {"array": len(arrays) - 1}

    buffer = getattr(agent, "replay_buffer", None)
    state = {
        "version": VERSION,
        "purpose": purpose | _build(agent),
        "counters": {name: getattr(agent, name) for name in COUNTERS},
        "parameters": agent.get_parameters(),
        "variables": _variables(agent),
        "statistics": [vars(each) for each in _statistics(agent)],
        "replay": buffer and _replay(buffer),
    }
    text = json.dumps(state, default=set_aside)
    with atomic_write(path) as file:
        np.savez(file, *arrays, state=np.array(text), allow_pickle=False)


def restore_snapshot(path: Path, agent: Any, purpose: dict[str, Any]) -> None:
    state = _read(path)
    if state["version"] > VERSION:
        raise InputError(f"{str(path)!r} is from a later maple-gym. Upgrade to carry it on.")
    for name, ours in json.loads(json.dumps(purpose | _build(agent))).items():
        saved = state["purpose"].get(name)
        if state["version"] == 1 and name == "environment" and _was_named(saved, ours):
            continue
        if saved != ours:
            raise InputError(
                f"{str(path)!r} is of a run that differs from this one in its {name}. Repeat that "
                "run's settings, or name another folder."
            )
    agent.set_parameters({name: _tensors(part) for name, part in state["parameters"].items()})
    for name, variable in _variables(agent).items():
        variable.data.copy_(torch.as_tensor(state["variables"][name]))
    for statistics, saved in zip(_statistics(agent), state["statistics"], strict=True):
        vars(statistics).update(saved)
    vars(agent).update(state["counters"])
    if state["replay"]:
        _refill(agent.replay_buffer, state["replay"])


def _was_named(saved: Any, ours: Any) -> bool:
    """Say whether version 1 had this [id, options] for ours. It misnames a user's environment."""
    if not (isinstance(saved, list) and isinstance(ours, list)):
        return False
    is_same = saved[0] == ours[0] or not (declared(saved[0]) or declared(ours[0]))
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


def _build(agent: Any) -> dict[str, Any]:
    buffer = getattr(agent, "replay_buffer", None)
    return {
        "algorithm": type(agent).__name__,
        "networks": [list(parameter.shape) for parameter in agent.policy.parameters()],
        "optimizers": agent._get_torch_save_params(),
        "normalization": len(_statistics(agent)),
        "replay buffer's size": buffer and buffer.rewards.shape,
    }


def _variables(agent: Any) -> dict[str, torch.Tensor]:
    return {name: recursive_getattr(agent, name) for name in agent._get_torch_save_params()[1]}


def _statistics(agent: Any) -> list[Any]:
    """The running means of its `VecNormalize`."""
    if (env := agent.get_vec_normalize_env()) is None:
        return []
    seen = env.obs_rms if env.norm_obs else {}
    return [env.ret_rms, *(seen.values() if isinstance(seen, dict) else [seen])]


def _tensors(value: Any) -> Any:
    if isinstance(value, dict):  # JSON has made text of an optimizer's numbered keys
        return {int(key) if key.isdigit() else key: _tensors(part) for key, part in value.items()}
    return torch.as_tensor(value) if isinstance(value, np.ndarray) else value


def _replay(buffer: Any) -> dict[str, Any]:
    rows = {name: taken(getattr(buffer, name), slice(buffer.size())) for name in _arrays(buffer)}
    weights = getattr(buffer, "reward_weights", None)
    return {"rows": rows, "pos": buffer.pos, "full": buffer.full, "reward_weights": weights}


def _arrays(buffer: Any) -> list[str]:
    return [name for name in (*COLUMNS, "concepts") if hasattr(buffer, name)]


def _refill(buffer: Any, saved: dict[str, Any]) -> None:
    buffer.pos, buffer.full = saved["pos"], saved["full"]
    if saved["reward_weights"] is not None:
        make_room_for_concepts(buffer, saved["reward_weights"])
    for name, rows in saved["rows"].items():
        ours = getattr(buffer, name)
        pairs = (
            [(ours[key], rows[key]) for key in rows] if isinstance(rows, dict) else [(ours, rows)]
        )
        for array, filled in pairs:
            array[: len(filled)] = filled
