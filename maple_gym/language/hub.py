"""Load models from the Hugging Face Hub or a folder, and choose their device."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache, partial
from pathlib import Path
from typing import Any

from maple_gym.core.errors import UnavailableError, first_line
from maple_gym.core.system.cache import digest
from maple_gym.core.system.devices import best_device, needing_memory

DEFAULT_MODEL = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
EMBEDDING_MODEL = "sentence-transformers/all-mpnet-base-v2"
REVISIONS = {
    DEFAULT_MODEL: "8e7e5af5983a0ddb1a5b45a38b129ab69e2258e8",
    EMBEDDING_MODEL: "e8c3b32edf5434bc2275fc9bab85f82640a19130",
}
# How an encoder takes text: as text, even if it spells a special token, and no more than fits.
ENCODING: dict[str, Any] = {
    "split_special_tokens": True,
    "truncation": True,
    "max_length": 512,
    "padding": True,
    "return_tensors": "pt",
}
MODEL_FILES = ["*.json", "*.jinja", "*.txt", "*.model", "*.tiktoken", "model*.safetensors"]

_device = ContextVar("device", default="auto")
_best_device = cache(best_device)


def pretrained(auto_class: str, name: str, **options: Any) -> Any:
    """Load a model or a tokenizer, but never its code, since a saved preference may name it."""
    import transformers

    earlier_hook = transformers.utils.logging.set_tqdm_hook(_no_bar)  # downloads keep their own
    try:
        return getattr(transformers, auto_class).from_pretrained(
            name, revision=REVISIONS.get(name, "main"), trust_remote_code=False, **options
        )
    except Exception as error:  # the hub, the network, the disk and the formats share no base class
        raise UnavailableError(
            f"The language model {name!r} could not be loaded ({first_line(error)}). Connect once "
            "to download it, name another model, or go on without an instruction and learn from "
            "comparisons alone."
        ) from error
    finally:
        transformers.utils.logging.set_tqdm_hook(earlier_hook)


def model_digest(name: str) -> str:
    """Digest a model's name with its pinned revision, or with the files of its folder."""
    files = sorted(Path(name).iterdir()) if Path(name).is_dir() else []
    stamps = [(file.name, file.stat().st_size, file.stat().st_mtime) for file in files]
    return digest(name, REVISIONS.get(name), stamps)


@contextmanager
def running_on(name: str) -> Iterator[None]:
    """Run every local language model on this device, or with "auto" on a GPU that works."""
    token = _device.set(name)
    try:
        yield
    finally:
        _device.reset(token)


def device() -> str:
    return _best_device() if _device.get() == "auto" else _device.get()


def memory_guard(name: str) -> AbstractContextManager[None]:
    remedy = "Free some, name a smaller model, or hide the GPU with CUDA_VISIBLE_DEVICES=-1."
    return needing_memory(f"The language model {name!r}", remedy)


def download(name: str) -> None:
    """Put a model's files into Hugging Face's cache, without loading it."""
    from huggingface_hub import snapshot_download

    if Path(name).is_dir():
        return
    try:
        # `transformers` prefers safetensors, and never reads the copies for other runtimes.
        fetch = partial(snapshot_download, name, revision=REVISIONS.get(name, "main"))
        folder = Path(fetch(allow_patterns=MODEL_FILES, ignore_patterns="*/*"))
        if not any(folder.glob("model*.safetensors")):
            fetch(allow_patterns="pytorch_model*.bin")
    except Exception as error:  # the hub, the network and the disk share no base class
        message = f"The language model {name!r} could not be downloaded ({first_line(error)})."
        raise UnavailableError(message) from error


def _no_bar(make: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    return make(*arguments, **options | {"disable": True})
