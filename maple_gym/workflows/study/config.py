"""Read and validate a study's TOML file."""

import re
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar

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

from maple_gym.core.errors import InputError, match_choice, unknown
from maple_gym.core.system.files import read_toml
from maple_gym.language import DEFAULT_MODEL, LanguageModel, model_named
from maple_gym.preferences.feedback import LONGEST_TEXT

T = TypeVar("T")
MAX_RESULTS, MAX_QUESTIONS = 100_000, 100_000
PART_KEYS = ("prior", "likelihood", "source", "rule", "loss", "reward_model", "agent")
IMPORT_PATH = re.compile(r"([\w.]+):([\w.-]+)")


def describe_fault(error: ValidationError) -> str:
    """Describe the first fault that pydantic found, in a sentence that says where it lies."""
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
    return BeforeValidator(lambda name: match_choice(kind, name, known))


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _as_table(value: Any) -> Any:
    return value if isinstance(value, dict) else {"use": value}


def _as_seeds(seeds: Any) -> Any:
    return list(range(min(seeds, MAX_RESULTS + 1))) if type(seeds) is int else seeds


Count = Annotated[int, Field(ge=0, strict=True)]
Sorted = Annotated[list[T], Field(min_length=1), AfterValidator(lambda some: sorted(set(some)))]
Entries = Annotated[list[T], Field(min_length=1), BeforeValidator(_as_list)]
Budgets = Annotated[Sorted[Annotated[Count, Field(le=MAX_QUESTIONS)]], BeforeValidator(_as_list)]
Words = Annotated[str, _one_of("kind of words", "natural", "clear", "none")]


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        return {match_choice("key", key, cls.model_fields): value for key, value in table.items()}


class PersonEntry(_Table):
    weights: dict[str, float]
    instruction: Annotated[str, Field(max_length=LONGEST_TEXT)] = ""


class ModelEntry(_Table):
    use: str = DEFAULT_MODEL
    max_tokens: Annotated[int, Field(gt=0, strict=True)] | None = None
    timeout: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None

    def build(self) -> LanguageModel:
        return model_named(self.use, **self.model_dump(exclude={"use"}, exclude_none=True))


class Entry(BaseModel):
    """An entry is a name, or a table with the name under `use` and settings under other keys."""

    model_config = ConfigDict(frozen=True)
    use: str
    name: str
    settings: dict[str, JsonValue]
    kind: ClassVar[str] = "teacher"

    @property
    def identity(self) -> str:
        """The name in a run's key, where letter case matters only in a user's `module:name`."""
        return self.use if ":" in self.use else self.use.strip().lower()

    @model_validator(mode="before")
    @classmethod
    def _split_off_settings(cls, given: Any) -> Any:
        table = _as_table(given)
        own = {name for name in cls.model_fields if name != "settings"}
        ours = {key.lower(): value for key, value in table.items() if key.lower() in own}
        if "use" not in ours:
            raise InputError(f'Say which {cls.kind} it is, as in use = "NAME".')
        settings = {key: value for key, value in table.items() if key.lower() not in own}
        return {"name": str(ours["use"]).rpartition(":")[2].strip(), "settings": settings} | ours

    @model_validator(mode="after")
    def _check_name(self) -> Self:
        """Refuse a name that a spreadsheet would take for a formula, or that breaks a table."""
        if not (re.match(r"\w", self.name) and self.name.isprintable() and len(self.name) <= 80):
            raise InputError(
                f"The name {self.name!r:.90} must begin with a letter or a digit, and be one line "
                "of at most 80 characters."
            )
        return self


class MethodEntry(Entry):
    questions: Budgets | None = None
    words: Words | None = None
    kind = "method"

    @property
    def user_parts(self) -> list[tuple[str, str]]:
        """The module and the name of each part that the settings give as `module:name`."""
        matches = (IMPORT_PATH.fullmatch(str(self.settings.get(key))) for key in PART_KEYS)
        return [(match[1], match[2]) for match in matches if match]


class EnvironmentEntry(Entry):
    people: Literal["report", "tune", "all"] | list[PersonEntry] = "report"
    kind = "environment"

    @model_validator(mode="before")
    @classmethod
    def _check_people(cls, given: Any) -> Any:
        """Check `people` first, or pydantic would report a fault for each side of the union."""
        if not (isinstance(given, dict) and "people" in given):
            return given
        if isinstance(people := given["people"], list):
            return given | {"people": [PersonEntry.model_validate(one) for one in people]}
        return given | {"people": match_choice("people", people, ("report", "tune", "all"))}


class Study(_Table):
    """A study holds every key of the file. The manual's page on studies says what each means."""

    methods: Entries[MethodEntry]
    environments: Entries[EnvironmentEntry]
    teachers: Entries[Entry] = [Entry.model_validate("paper")]
    seeds: Annotated[Sorted[Count], BeforeValidator(_as_seeds)] = list(range(10))
    questions: Budgets = [0, 5, 10, 20, 30]
    tables_at: Budgets | None = None
    words: Words = "natural"
    pairs: Annotated[str, _one_of("kind of pairs", "same-start", "unrelated")] = "same-start"
    model: Annotated[ModelEntry, BeforeValidator(_as_table)] = ModelEntry()

    @model_validator(mode="after")
    def _check_names_and_size(self) -> Self:
        for entries in (self.methods, self.environments, self.teachers):
            ((name, count),) = Counter(entry.name for entry in entries).most_common(1)
            if count > 1:
                raise InputError(
                    f'Two {entries[0].kind}s are called {name!r}. Give one name = "...".'
                )
        budgets = sum(len(self.budgets_of(method)) for method in self.methods)
        if budgets * len(self.environments) * len(self.teachers) * len(self.seeds) > MAX_RESULTS:
            raise InputError(f"It would have more than the limit of {MAX_RESULTS:,} results.")
        return self

    def budgets_of(self, method: MethodEntry) -> list[int]:
        return method.questions or self.questions

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.model_validate(read_toml("study", path))
        except ValidationError as error:
            raise InputError(f"In {path.name}: {describe_fault(error)}") from error
