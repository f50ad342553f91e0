"""With the smallest chat model there is. It can copy the examples' form, and little more."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from huggingface_hub import try_to_load_from_cache

from maple_gym import Concept
from maple_gym.core.instructions import Example
from maple_gym.language import ChatModel, Context, fetch

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CONTEXT = Context(
    "Driving.",
    [Concept("safety", "It is safe."), Concept("time", "It is quick.")],
    [
        Example(text, {name: 1})
        for text, name in [("Be safe.", "safety"), ("Hurry.", "time"), ("No risks.", "safety")]
    ],
)


def check(name):
    settings = {"samples": 1, "temperature": 0, "max_tokens": 40}
    reading = ChatModel(name, **settings).read(["Be safe, please."], CONTEXT)
    assert (reading.weights.shape, reading.weights.max()) == ((1, 2), 1)
    again = ChatModel(name, **settings, cached_only=True).read(["Be safe, please."], CONTEXT)
    assert again.weights.tolist() == reading.weights.tolist()


def test_a_real_server(empty_cache):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [Path(sys.executable).with_name("transformers"), "serve", SMALL]
    place = ["--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command + place, env=os.environ | {"OMP_NUM_THREADS": "1"}) as server:
        try:
            for _ in range(600):
                with socket.socket() as probe:
                    if server.poll() is not None or probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.5)
            check(f"{SMALL}@http://127.0.0.1:{port}/v1")
        finally:
            server.kill()


@pytest.mark.parametrize("kind", ["chat", "chat-4bit"])
def test_a_local_model_leaves_the_random_state_alone(kind, empty_cache):
    state = torch.get_rng_state()
    check(f"{kind}:{SMALL}")
    assert torch.equal(torch.get_rng_state(), state)


def test_a_download_loads_nothing(monkeypatch):
    monkeypatch.setattr("transformers.AutoModelForCausalLM.from_pretrained", pytest.fail)
    assert fetch(f"chat-4bit:{SMALL}")
    assert Path(try_to_load_from_cache(SMALL, "model.safetensors")).stat().st_size > 10**8
