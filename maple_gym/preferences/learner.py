"""MAPLE's Algorithm 1 (Mahmud, Nakamura and Zilberstein)."""

import copy
import secrets
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np

from maple_gym.core.arrays import Floats
from maple_gym.core.capabilities import plans_quickly
from maple_gym.core.concept import (
    Concept,
    Weights,
    check_concepts,
    named,
    scale_ratios,
    warn_of_constant,
    weight_vector,
)
from maple_gym.core.errors import InputError, MapleError, MapleWarning, check_count, check_share
from maple_gym.core.options import warn_of_ignored_wishes, wishes_among
from maple_gym.core.stack import task_of
from maple_gym.core.system.files import PathLike
from maple_gym.core.trajectory import Start, Trajectory, by_start
from maple_gym.language import DEFAULT_MODEL, Context, LanguageModel, model_named
from maple_gym.preferences.added import AddedConcept, Function, extended, parts, with_totals
from maple_gym.preferences.broadcast import Broadcast
from maple_gym.preferences.decisions import Decision
from maple_gym.preferences.explanation import Explanation, in_a_sentence
from maple_gym.preferences.feedback import Answer, Feedback, Query, Teacher, check_text
from maple_gym.preferences.inference.posterior import Belief, varying_in_either
from maple_gym.preferences.inference.readings import Words, checked_examples
from maple_gym.preferences.methods import Method, method_named
from maple_gym.preferences.queries.oracle import Oracle
from maple_gym.preferences.queries.pool import Pool, proposals, supplied_pool, task_pool
from maple_gym.preferences.queries.rules import oracle_guided, ranked
from maple_gym.preferences.recommendation import best_of
from maple_gym.preferences.storage.files import Files, read_preference
from maple_gym.preferences.storage.packing import Table
from maple_gym.preferences.storage.schema import (
    SavedAdded,
    SavedAnswer,
    SavedDecision,
    SavedEnvironment,
    SavedModel,
    SavedPreference,
    SavedReading,
)
from maple_gym.preferences.storage.transcript import Transcript

MOST_CORRECTIONS = 100
_PROPOSALS, _POSTERIOR, _RANKING, _ORDER = range(4)  # independent random streams


class NoQuestionsLeftError(MapleError):
    pass


class Maple:
    """Learns a weight for each of an environment's concepts, from words and comparisons.

    Args:
        env: Any maple-gym environment, wrapped or not. Its state is never changed.
        instruction: What the person wants, in English. Without one the prior is flat.
        seed: The same seed, words and answers give the same questions and weights.
        method: "default", "published", another of `METHODS`, or a `Method`.
        model: An entailment model's name or folder, a `ChatModel`'s name, or a `LanguageModel`.
        examples: Earlier (instruction, weights) pairs, which join the task's own.
        trajectories: Ask about these, in place of the task's own plans or rollouts.

    Attributes:
        task: The environment's, with any concepts that were added.
        answers: Each query that it was told about, with the feedback, in order.
        corrections: What the person has said since their instruction, other than with an answer.
        decisions: The demonstrations, marks and corrections that it observed.
        files: The files that it has read or written.
        broadcast: It carries new weights to `LearnedReward` in worker processes.
    """

    def __init__(
        self,
        env: Any,
        instruction: str | None = None,
        *,
        seed: int | None = None,
        method: str | Method = "default",
        model: str | LanguageModel = DEFAULT_MODEL,
        examples: Iterable[tuple[str, Weights]] = (),
        trajectories: Iterable[Trajectory] | None = None,
    ) -> None:
        self.task = task_of(env)
        self.seed = secrets.randbits(32) if seed is None else seed
        self.method = method_named(method)
        self.model = model_named(model)
        check_count("seed", self.seed, 0)
        self.answers: list[Answer] = []
        self.decisions: list[Decision] = []
        self.corrections: list[str] = []
        self.files, self.broadcast = Files(), Broadcast(self)
        self._shown: dict[str, Trajectory] = {}  # in its own questions and recommendations
        self._examples = checked_examples(examples, self.concepts)
        self._supplied = None if trajectories is None else with_totals(self.task, trajectories, 2)
        self._home = SavedEnvironment(id=self.task.id, options=dict(self.task.options))
        self._home_concepts = self.concepts
        self._words = Words(self.model, self.method, self._context)
        self.instruct("" if instruction is None else instruction)

    def learn(
        self,
        teacher: Teacher,
        budget: int = 10,
        *,
        regret: float | None = None,
        save_to: PathLike | None = None,
    ) -> Self:
        """Ask until `budget` more are asked, the teacher returns None, or `regret` is reached.

        With `save_to`, each answer is on disk at once.
        """
        check_count("budget", budget, 0)
        if regret is not None:
            check_share("regret", regret)
        if save_to is not None:
            self.files.check(save_to)  # before anybody is asked
        for _ in range(budget):
            if regret is not None and self.regret <= regret:
                break
            try:
                query = self.ask()
            except NoQuestionsLeftError as error:
                warnings.warn(str(error), MapleWarning, stacklevel=2)
                break
            feedback = teacher(query)
            if feedback is None:
                break
            self.tell(query, feedback, save_to=save_to)
        return self

    def ask(self, among: Iterable[Trajectory] | None = None) -> Query:
        """The best question not yet asked. It stays the same until the next `tell`.

        With `among`, it compares two of those that share a start.
        """
        query = oracle_guided(self.candidates(among), self.oracle, self.method.oracle)
        if query is None:
            raise NoQuestionsLeftError(
                f"No question is left after {len(self.answers)}: there are no more pairs of "
                "trajectories that differ."
            )
        first, second = query.first, query.second
        self._shown.update({one.fingerprint: one for one in (first, second)})
        if self._rng(_ORDER).random() < 0.5:  # people favour a position
            first, second = second, first
        return Query(first, second, in_a_sentence(self.belief))

    def tell(self, query: Query, feedback: Feedback, *, save_to: PathLike | None = None) -> None:
        """Take an answer. Its explanation, if it has one, updates the prior."""
        if not (isinstance(query, Query) and isinstance(feedback, Feedback)):
            raise InputError(
                f'tell takes a Query and a Feedback, such as Feedback("first"), not {feedback!r} '
                f"for a {type(query).__name__}."
            )
        query = self._with_totals(query)
        try:
            self.answers.append((query, feedback))
            self._revise(save_to)
            if self._read_words():
                self._revise(save_to)
        except KeyboardInterrupt:
            self._revise(save_to)
            raise

    def undo(self, *, save_to: PathLike | None = None) -> Answer:
        """Take back the last answer, and what its explanation said."""
        if not self.answers:
            raise InputError("There is no answer to undo.")
        answer = self.answers.pop()
        self._reconsider(save_to)
        return answer

    def supposing(self, query: Query, feedback: Feedback) -> Self:
        """A copy that has had this answer too. It reads no words, so it is quick."""
        other = copy.copy(self)
        other.answers = [*self.answers, (self._with_totals(query), feedback)]
        other.decisions, other.corrections = list(self.decisions), list(self.corrections)
        other._shown = {}  # the person sees nothing of what the copy asks
        other._words = copy.copy(self._words)
        other._words.readings = dict(self._words.readings)
        other._revise()
        return other

    def instruct(self, text: str, *, save_to: PathLike | None = None) -> None:
        """Take this as the instruction, in place of any earlier one."""
        check_text("instruction", text)
        self._words.read_instruction(text)
        self.instruction = text
        self._reconsider(save_to)

    def correct(self, text: str, *, save_to: PathLike | None = None) -> None:
        """Take words such as "Safety matters more", which count as much as an instruction."""
        check_text("correction", text)
        if len(self.corrections) == MOST_CORRECTIONS:
            raise InputError(f"The limit is {MOST_CORRECTIONS} corrections. Withdraw some.")
        if text.strip() and text not in self.corrections:
            self._words.read_instruction(text)
            self.corrections.append(text)
        self._reconsider(save_to)

    def withdraw(self, correction: str, *, save_to: PathLike | None = None) -> None:
        """Take a correction back."""
        self.corrections = [text for text in self.corrections if text != correction]
        self._reconsider(save_to)

    def recommend(self, start: Start | None = None) -> Trajectory:
        """The best for the present weights, from `start` or from one that has many alternatives.

        Where planning is slow or impossible, it is the best of those alternatives and of all that
        the learner has met from that start.
        """
        task, rng = self.task, np.random.default_rng(0)
        if start is None and self._pool.groups:
            group = max(self._pool.groups, key=len)
        else:
            group = task.alternatives(task.random_start(rng) if start is None else start, rng)
        if plans_quickly(task):
            return task.plan(self.weight_vector, group[0].start)
        seen = [one for query, _ in self.answers for one in (query.first, query.second)]
        seen += [one for decision in self.decisions for one in chain(*decision.options)]
        seen += [*with_totals(task, self._shown.values()), *self._pool.trajectories]
        best = best_of(task, self.weight_vector, group, seen)
        self._shown[best.fingerprint] = best
        return best

    def observe(self, decision: Decision, *, save_to: PathLike | None = None) -> None:
        """Take a demonstration, a mark or a correction, into the same posterior as the answers."""
        if not isinstance(decision, Decision):
            raise InputError(
                "observe takes Decision.demonstration(...), .mark(...) or .correction(...), not a "
                f"{type(decision).__name__}."
            )
        self.decisions.append(decision.within(self.task))
        self._revise(save_to)

    def candidates(self, among: Iterable[Trajectory] | None = None) -> Iterator[Query]:
        """The questions not yet asked, in the order of the method's rule."""
        if among is not None:
            pools = [Pool(by_start(with_totals(self.task, among)), len(self.concepts))]
        elif self.method.source == "planner" and self._supplied is None:
            pools = [self._pool, self._proposals]
        else:
            pools = [self._pool]
        asked = {query.identity for query, _ in self.answers}
        queries = ranked(pools, self.method.rule, self.belief, self._rng(_RANKING))
        return (query for query in queries if query.identity not in asked)

    def explain(self, query: Query | None = None) -> Explanation:
        """What it believes and why, with its reasons for one side of `query` or of a trade-off."""
        query = query and self._with_totals(query)
        return Explanation.of(self.belief, self._pool, self._words.unmet, query)

    def add_concept(
        self,
        concept: Concept,
        function: Function | None = None,
        *,
        good: Iterable[Trajectory] = (),
        bad: Iterable[Trajectory] = (),
    ) -> None:
        """Learn a weight for one more concept. Earlier answers and words are taken in afresh.

        It is scored by a `function` of a trajectory, by likeness to some trajectories that are
        `good` and `bad` in it, or else by the language model from its description.
        """
        check_concepts([*self.concepts, concept])
        added = AddedConcept.of(concept, self.model, function, good, bad).fitted(self._pool.groups)
        task = extended(self.task, added)
        answers = [(Query(*task.scored([q.first, q.second])), told) for q, told in self.answers]
        decisions = [decision.within(task) for decision in self.decisions]
        self._supplied = self._supplied and task.scored(self._supplied)
        self.task, self.answers, self.decisions = task, answers, decisions
        self._home_concepts += (added.concept,)
        self._words.context = self._context
        del self._pool
        self._revise()
        self._reconsider()

    @property
    def concepts(self) -> tuple[Concept, ...]:
        return self.task.concepts

    @property
    def feedback(self) -> list[Feedback]:
        return [feedback for _, feedback in self.answers]

    @property
    def weights(self) -> dict[str, float]:
        """The posterior mean, at unit length."""
        return named(self.belief.weights, self.concepts)

    @property
    def weight_vector(self) -> Floats:
        return self.belief.weights

    @property
    def samples(self) -> Floats:
        """(particles, concepts) Equally likely weights from the posterior, of unit length."""
        return self.belief.samples

    def intervals(self, probability: float = 0.9) -> dict[str, tuple[float, float]]:
        """Each weight's shortest credible interval."""
        return self.belief.intervals(probability)

    @property
    def regret(self) -> float:
        """What choosing by `weights` is expected to lose, as a share of what chance would."""
        return self._pool.regret(self.samples, self.weight_vector)

    @property
    def oracle(self) -> Oracle:
        """Says of a query whether the language model thinks that this person could answer it."""
        return Oracle(self.model, self._words.context, self.answers)

    def save(self, path: PathLike) -> None:
        """Write JSON. Whatever interrupts it, the file is either the old one or the new.

        A preference there that this learner did not write or read is kept under a numbered name.
        Any other file is refused.
        """
        table: Table = {}
        ratios = self.belief.ratios
        saved = SavedPreference(
            weights=named(self.belief.home_weights, self.concepts),
            instruction=self.instruction,
            corrections=self.corrections,
            environment=self._home.saved_in(Path(path).resolve().parent),
            concepts=self._home_concepts,
            added=[SavedAdded.of(one) for one in parts(self.task)[1]],
            seed=self.seed,
            method=self.method,
            model=SavedModel.of(self.model),
            examples=self._examples,
            readings=[SavedReading.of(*item) for item in self._words.readings.items()],
            answers=[SavedAnswer.of(answer, ratios, table) for answer in self.answers],
            decisions=[SavedDecision.of(one, ratios, table) for one in self.decisions],
        )
        self.files.write(path, saved, table)

    @classmethod
    def load(
        cls,
        path: PathLike,
        env: Any,
        *,
        model: str | LanguageModel | None = None,
        functions: Mapping[str, Function] | None = None,
        trajectories: Iterable[Trajectory] | None = None,
    ) -> Self:
        """Carry on from a file. Under other scales the weights keep their physical trade-offs.

        A server that the file names is asked nothing unless it is named again as the `model`.
        `functions` are those of added concepts, by name.
        """
        saved = read_preference(path)
        model = model or saved.model.restored()
        self = cls(env, seed=saved.seed, method=saved.method, model=model)
        self.task = extended(
            parts(self.task)[0], *saved.added_concepts(self.model, functions or {})
        )
        self._home, self._home_concepts = saved.environment, saved.concepts
        self._take(saved.transcript(self.task))
        self._keep_wishes(saved.environment)
        self.files.adopt(path)
        self._supplied = None if trajectories is None else with_totals(self.task, trajectories, 2)
        self.belief = replace(self.belief, stated=weight_vector(saved.weights, saved.concepts))
        return self

    def restore(self, path: PathLike) -> None:
        """Take back the answers that an earlier run of this conversation saved. None is dropped."""
        saved = read_preference(path)
        if self.instruction and saved.instruction != self.instruction:
            raise InputError(f"{str(path)!r} holds the answers to another instruction.")
        said = self.instruction, self.corrections, self.answers, self.decisions, self._examples
        ours = Transcript(*said, self._words.readings)
        if (whole := ours.joined(saved.transcript(self.task))) is not ours:
            self._take(whole)
        self._keep_wishes(saved.environment)
        self.files.adopt(path)

    @cached_property
    def _pool(self) -> Pool:
        warn_of_constant(self.concepts, "no answer can tell how much that matters")
        return task_pool(self.task) if self._supplied is None else supplied_pool(self._supplied)

    @cached_property
    def _proposals(self) -> Pool:
        return proposals(self.task, len(self.answers), self.samples, self._rng(_PROPOSALS))

    @property
    def _context(self) -> Context:
        known = self.task.instructions
        return Context(known.setting, self.concepts, (*known.examples, *self._examples))

    def _with_totals(self, query: Query) -> Query:
        first, second = with_totals(self.task, [query.first, query.second])
        return replace(query, first=first, second=second)

    def _take(self, transcript: Transcript) -> None:
        self.instruction, self.corrections, self.answers, self.decisions = transcript[:4]
        self._examples, self._words.readings = transcript.examples, transcript.readings
        self._words.context = self._context
        self._revise()

    def _keep_wishes(self, saved: SavedEnvironment) -> None:
        """Keep a file's wishes, except where the environment was made with others."""
        warn_of_ignored_wishes(saved.id, saved.options, self.task.options)
        for source in (saved, self.task):
            self._home.options |= wishes_among(source.id, source.options)

    def _read_words(self) -> bool:
        later = [*(told.explanation for told in self.feedback), *self.corrections]
        return self._words.catch_up(self.instruction, later)

    def _reconsider(self, save_to: PathLike | None = None) -> None:
        """After words have come or gone."""
        self._read_words()
        self._revise(save_to)

    def _revise(self, save_to: PathLike | None = None) -> None:
        vars(self).pop("_proposals", None)
        varying = varying_in_either(self._home_concepts, self.concepts)
        choices = sum(told.choice in ("first", "second") for told in self.feedback)
        choices += len(self.decisions)
        self.belief = Belief(
            self.concepts,
            scale_ratios(self._home_concepts, self.concepts),
            self._words.prior(self.instruction, self.corrections, varying, choices),
            self.method.likelihood(varying),
            tuple(self.answers),
            tuple(self.decisions),
            seed=(self.seed, _POSTERIOR),
        )
        if save_to is not None:
            self.save(save_to)
        self.broadcast.send(self)

    def _rng(self, stream: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, stream, len(self.answers)])
