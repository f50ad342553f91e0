"""Keep each finished run in a study's output folder, under the run's key."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from maple_gym.core.errors import InputError
from maple_gym.core.system.cache import digest
from maple_gym.core.system.files import check_folder, sole_writer, write_text
from maple_gym.workflows.study.runs import Outcome, Run


@dataclass(frozen=True)
class Store:
    path: Path

    @contextmanager
    def lock(self, study: str, shard: str = "") -> Iterator[None]:
        """Reserve the folder for the study with this file name, with one writer for each shard."""
        name, label = repr(str(self.path)), self.path / "study.txt"
        check_folder(self.path, label)
        if label.exists() and (owner := label.read_text(encoding="utf-8").strip()) != study:
            raise InputError(f"{name} holds the results of {owner}. Name another folder.")
        with sole_writer(self.path, shard):
            write_text(label, f"{study}\n")
            if not shard:  # another shard may be writing one
                for draft in self.path.glob("runs/.*.part"):
                    draft.unlink()
            yield

    def file_of(self, run: Run) -> Path:
        return self.path / "runs" / f"{run.key}.json"

    def log_row(self, run: Run, outcome: Outcome) -> dict[str, Any]:
        """Return a run's row of runs.csv, which holds what varies with the time and the machine."""
        file = self.file_of(run).relative_to(self.path).as_posix()
        facts = {"seconds": round(outcome.seconds, 3), "error": outcome.error, "file": file}
        row = run.names | {"seed": run.seed, "questions": run.budgets[-1]}
        return row | facts | outcome.versions

    def put(self, run: Run, outcome: Outcome) -> None:
        write_text(self.file_of(run), _with_checksum(run, outcome.model_dump_json()[1:]))

    def get(self, run: Run, exchanges: bool = False) -> Outcome | None:
        """Load an outcome unless it is missing or damaged. `exchanges` are most of its size."""
        try:
            text = self.file_of(run).read_text(encoding="utf-8")
            if text != _with_checksum(run, text.partition(",")[2]):
                return None
            outcome = Outcome.model_validate_json(text)
        except (FileNotFoundError, ValueError):
            return None
        return outcome if exchanges else outcome.model_copy(update={"exchanges": []})


def _with_checksum(run: Run, rest: str) -> str:
    """Begin a JSON object with a checksum of the `rest` of it, and of which run it belongs to."""
    return f'{{"checksum":"{digest(run.key, rest)}",{rest}'
