"""Run a chat model in this process, on a GPU if there is one."""

from functools import lru_cache
from typing import Any

import numpy as np

from maple_gym.core.errors import UnavailableError, first_line, import_extra
from maple_gym.core.system.devices import seeded
from maple_gym.language.hub import device, memory_guard, pretrained
from maple_gym.language.prompts import Messages


def complete(
    name: str, quantized: bool, messages: Messages, temperature: float, max_tokens: int, seed: int
) -> str | None:
    """Return the reply, or None if it was cut off at `max_tokens`.

    PyTorch's random state is left as it was, so that asking changes no training run.
    """
    with memory_guard(name):
        tokenizer, model = _load(name, quantized, device())
    system, first, *rest = messages  # some chat templates refuse a system message
    turns = [first | {"content": f"{system['content']}\n\n{first['content']}"}, *rest]
    sampling = (
        {"do_sample": True, "temperature": temperature} if temperature else {"do_sample": False}
    )
    try:
        prompt = tokenizer.apply_chat_template(
            turns, add_generation_prompt=True, return_tensors="pt", return_dict=True
        ).to(model.device)
        with seeded(seed, model.device):
            tokens = model.generate(**prompt, max_new_tokens=max_tokens, **sampling)
    except (RuntimeError, ValueError) as error:  # no chat template, or no memory
        raise UnavailableError(f"The chat model {name!r} failed ({first_line(error)}).") from error
    reply = tokens[0, prompt.input_ids.shape[1] :].tolist()
    if len(reply) == max_tokens and not np.isin(reply[-1], model.generation_config.eos_token_id):
        return None
    return tokenizer.decode(reply, skip_special_tokens=True)


@lru_cache(maxsize=1)
def _load(name: str, quantized: bool, where: str) -> tuple[Any, Any]:
    from transformers import BitsAndBytesConfig

    tokenizer = pretrained("AutoTokenizer", name)
    if not quantized:
        return tokenizer, pretrained("AutoModelForCausalLM", name).to(where)
    import_extra("bitsandbytes", "quantized")
    four_bits = BitsAndBytesConfig(
        load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype="bfloat16"
    )
    options = {"quantization_config": four_bits, "device_map": where}
    return tokenizer, pretrained("AutoModelForCausalLM", name, **options)
