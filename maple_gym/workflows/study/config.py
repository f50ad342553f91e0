"""The study file."""

import re
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    ValidationError,
    model_validator,
)

from maple_gym.core.errors import InputError, spelt, unknown
from maple_gym.core.system.files import read_toml
from maple_gym.language import DEFAULT_MODEL, LanguageModel, model_named
from maple_gym.preferences.feedback import LONGEST_TEXT

MOST_RUNS, MOST_QUESTIONS = 100_000, 100_000


def the_fault(error: ValidationError) -> str:
    """The first, as a sentence that says where it lies."""
    fault = error.errors()[0]
    parts = [f"entry {part + 1}" if isinstance(part, int) else part for part in fault["loc"]]
    where = "".join(f"{part}: " for part in parts)
    if fault["type"] == "value_error":
        return where + str(fault["ctx"]["error"])
    if fault["type"] == "literal_error":
        choices = re.findall(r"'(.*?)'", fault["ctx"]["expected"])
        return where + unknown("value", fault["input"], choices)
    given = "" if fault["type"] in ("missing", "too_short") else f", not {fault['input']!r:.60}"
    return f"{where}{fault['msg']}{given}."


def _one_of(kind: str, *known: str) -> BeforeValidator:
    return BeforeValidator(lambda name: spelt(kind, name, known))


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _tabled(value: Any) -> Any:
    return value if isinstance(value, dict) else {"use": value}


def _counted(seeds: Any) -> Any:
    return list(range(min(seeds, MOST_RUNS + 1))) if type(seeds) is int else seeds


Count = Annotated[int, Field(ge=0, strict=True)]
_RISING = AfterValidator(lambda numbers: sorted(set(numbers)))
Budgets = Annotated[
    list[Annotated[Count, Field(le=MOST_QUESTIONS)]],
    Field(min_length=1),
    BeforeValidator(_listed),
    _RISING,
]
Words = Annotated[str, _one_of("kind of words", "natural", "clear", "none")]


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        return {spelt("key", key, cls.model_fields): value for key, value in table.items()}


class Somebody(_Table):
    weights: dict[str, float]
    instruction: Annotated[str, Field(max_length=LONGEST_TEXT)] = ""


class Model(_Table):
    """A language model, and a chat model's limits."""

    use: str = DEFAULT_MODEL
    max_tokens: Annotated[int, Field(gt=0, strict=True)] | None = None
    timeout: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None

    def made(self) -> LanguageModel:
        return model_named(self.use, **self.model_dump(exclude={"use"}, exclude_none=True))


class Entry(BaseModel):
    """A name, or a table that names what to `use`. Its other keys are that thing's settings."""

    model_config = ConfigDict(frozen=True)
    use: str
    name: str
    settings: dict[str, JsonValue]
    kind: ClassVar[str] = "teacher"

    @property
    def identity(self) -> str:
        """Letter case matters only in a user's `module:name`."""
        return self.use if ":" in self.use else self.use.strip().lower()

    @model_validator(mode="before")
    @classmethod
    def _split(cls, given: Any) -> Any:
        table = _tabled(given)
        own = {name for name in cls.model_fields if name != "settings"}
        ours = {key.lower(): value for key, value in table.items() if key.lower() in own}
        if "use" not in ours:
            raise InputError(f'Say which {cls.kind} it is, as in use = "NAME".')
        settings = {key: value for key, value in table.items() if key.lower() not in own}
        return {"name": str(ours["use"]).rpartition(":")[2].strip(), "settings": settings} | ours

    @model_validator(mode="after")
    def _is_plain_text(self) -> Self:
        """A spreadsheet takes a cell that begins with a sign for a formula."""
        if not (re.match(r"\w", self.name) and self.name.isprintable() and len(self.name) <= 80):
            raise InputError(
                f"The name {self.name!r:.90} must begin with a letter or a digit, and be one line "
                "of at most 80 characters."
            )
        return self


class Method(Entry):
    questions: Budgets | None = None
    words: Words | None = None
    kind = "method"


class Environment(Entry):
    people: Literal["report", "tune", "all"] | list[Somebody] = "report"
    kind = "environment"

    @model_validator(mode="before")
    @classmethod
    def _people_first(cls, given: Any) -> Any:
        """Checked apart, or a fault would be told for each side of the union."""
        if not (isinstance(given, dict) and "people" in given):
            return given
        if isinstance(people := given["people"], list):
            return given | {"people": [Somebody.model_validate(one) for one in people]}
        return given | {"people": spelt("people", people, ("report", "tune", "all"))}


class Study(_Table):
    """Every key of the file. The manual says what each means."""

    methods: Annotated[list[Method], Field(min_length=1), BeforeValidator(_listed)]
    environments: Annotated[list[Environment], Field(min_length=1), BeforeValidator(_listed)]
    teachers: Annotated[
        list[Entry], Field(min_length=1, validate_default=True), BeforeValidator(_listed)
    ] = "paper"  # type: ignore[assignment]
    seeds: Annotated[list[Count], Field(min_length=1), BeforeValidator(_counted), _RISING] = list(
        range(10)
    )
    questions: Budgets = [0, 5, 10, 20, 30]
    tables_at: Budgets | None = None
    words: Words = "natural"
    pairs: Annotated[str, _one_of("kind of pairs", "same-start", "unrelated")] = "same-start"
    model: Annotated[Model, BeforeValidator(_tabled)] = Model()

    @model_validator(mode="after")
    def _can_be_run(self) -> Self:
        for entries in (self.methods, self.environments, self.teachers):
            ((name, count),) = Counter(entry.name for entry in entries).most_common(1)
            if count > 1:
                raise InputError(
                    f'Two {entries[0].kind}s are called {name!r}. Give one name = "...".'
                )
        budgets = sum(len(self.budgets_of(method)) for method in self.methods)
        if budgets * len(self.environments) * len(self.teachers) * len(self.seeds) > MOST_RUNS:
            raise InputError(f"It would have more than the limit of {MOST_RUNS:,} results.")
        return self

    def budgets_of(self, method: Method) -> list[int]:
        return method.questions or self.questions

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.model_validate(read_toml("study", path))
        except ValidationError as error:
            raise InputError(f"In {path.name}: {the_fault(error)}") from error
