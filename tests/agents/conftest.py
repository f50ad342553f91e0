import pytest
import torch

from tests.graphs import Recorder

NEEDS_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch finds no CUDA GPU")
CUDA = pytest.param("cuda", marks=[pytest.mark.cuda, NEEDS_GPU])


@pytest.fixture(params=["cpu", "taped", CUDA])
def device(request, monkeypatch):
    """When taped, it is the CPU under a GPU's rules: replayed graphs, and a memory of its own."""
    if request.param == "taped":
        monkeypatch.setattr(
            "maple_gym.agents.fast.cuda_graphs.recorder_for", lambda device: Recorder()
        )
        monkeypatch.setattr(
            "maple_gym.agents.fast.replay.on_device", lambda table, _: table.clone()
        )
        return "cpu"
    return request.param
