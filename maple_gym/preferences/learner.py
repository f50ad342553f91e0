"""MAPLE's Algorithm 1 (Mahmud, Nakamura and Zilberstein)."""

import copy
import secrets
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np

from maple_gym.core.arrays import Floats
from maple_gym.core.capabilities import Playable, instructions_of, require, supports
from maple_gym.core.concept import (
    Concept,
    Weights,
    check_concepts,
    named,
    warn_of_constant,
    weight_vector,
)
from maple_gym.core.errors import InputError, MapleError, MapleWarning, check_count, check_share
from maple_gym.core.stack import task_of
from maple_gym.core.system.files import PathLike
from maple_gym.core.task import Task
from maple_gym.core.trajectory import Start, Trajectory, by_start
from maple_gym.language import DEFAULT_MODEL, Context, LanguageModel, model_named
from maple_gym.preferences.added import AddedConcept, Function, extended, with_totals
from maple_gym.preferences.broadcast import Broadcast
from maple_gym.preferences.decisions import Decision
from maple_gym.preferences.explanation import Explanation, in_a_sentence
from maple_gym.preferences.feedback import Answer, Feedback, Query, Teacher, check_text
from maple_gym.preferences.inference.posterior import Posterior, varying_in_either
from maple_gym.preferences.inference.readings import LanguagePrior, checked_examples
from maple_gym.preferences.methods import Method, method_named
from maple_gym.preferences.queries.oracle import Oracle, oracle_guided
from maple_gym.preferences.queries.pool import Pool, supplied_pool, task_pool
from maple_gym.preferences.queries.rules import rank
from maple_gym.preferences.queries.sources import QueryContext
from maple_gym.preferences.recommendation import best_trajectory
from maple_gym.preferences.storage.files import Archive, read_preference
from maple_gym.preferences.storage.transcript import Transcript

MOST_CORRECTIONS = 100
_PROPOSALS, _POSTERIOR, _RANKING, _ORDER = range(4)  # independent random streams


class NoQuestionsLeftError(MapleError):
    pass


class Maple:
    """Learns a weight for each of an environment's concepts, from words and comparisons.

    Args:
        env: Any maple-gym environment, wrapped or not, or a `Task`. Its state is never changed.
        instruction: What the person wants, in English. Without one the prior is flat.
        seed: The same seed, words and answers give the same questions and weights.
        method: "default", "published", another of `METHODS`, or a `Method`.
        model: An entailment model's name or folder, a `ChatModel`'s name, or a `LanguageModel`.
        examples: Earlier (instruction, weights) pairs, which join the task's own.
        trajectories: The trajectories to ask about, in place of the method's query source.

    Attributes:
        task: The environment's task, with any concepts that were added.
        answers: Each query that it was told about, with the feedback, in order.
        corrections: What the person has said since their instruction, other than with an answer.
        decisions: The demonstrations, marks and corrections that it observed.
        belief: The posterior.
        files: The files that it has read or written.
        broadcast: What carries new weights to `LearnedReward` in worker processes.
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
        self.task: Task = env if supports(env, Task) else task_of(env)
        self.seed = secrets.randbits(32) if seed is None else seed
        self.method = method_named(method)
        self.model = model_named(model)
        check_count("seed", self.seed, 0)
        self.answers: list[Answer] = []
        self.decisions: list[Decision] = []
        self.corrections: list[str] = []
        self.files, self.broadcast = Archive(self.task), Broadcast(self)
        self._shown: dict[str, Trajectory] = {}  # in its own questions and recommendations
        self._examples = checked_examples(examples, self.concepts)
        self._supplied = None if trajectories is None else with_totals(self.task, trajectories, 2)
        self._original_concepts = self.concepts
        self._prior = LanguagePrior(self.method.part("prior"), self.model, self._context)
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
        """Return the best question not yet asked, which stays the same until the next `tell`.

        With `among`, the question compares two of those trajectories that share a start.
        """
        ranked, k = self.candidates(among), self.method.oracle
        query = oracle_guided(ranked, self.oracle, k) if k else next(ranked, None)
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
            self._update(save_to)
            if self._prior.catch_up(self._said):
                self._update(save_to)
        except KeyboardInterrupt:
            self._update(save_to)
            raise

    def undo(self) -> Answer:
        """Take back the last answer, and what its explanation said."""
        if not self.answers:
            raise InputError("There is no answer to undo.")
        answer = self.answers.pop()
        self._read_and_update()
        return answer

    def supposing(self, query: Query, feedback: Feedback) -> Self:
        """Return a copy that has had this answer too. No words are read, so this is quick."""
        other = copy.copy(self)
        other.answers = [*self.answers, (self._with_totals(query), feedback)]
        other.decisions, other.corrections = list(self.decisions), list(self.corrections)
        other._shown = {}  # the person sees nothing of what the copy asks
        other._prior = copy.copy(self._prior)
        other._prior.readings = dict(self._prior.readings)
        other._update()
        return other

    def instruct(self, text: str) -> None:
        """Take this as the instruction, in place of any earlier one."""
        check_text("instruction", text)
        self._prior.read_instruction(text)
        self.instruction = text
        self._read_and_update()

    def correct(self, text: str) -> None:
        """Take words such as "Safety matters more", which count as much as an instruction."""
        check_text("correction", text)
        if len(self.corrections) == MOST_CORRECTIONS:
            raise InputError(f"The limit is {MOST_CORRECTIONS} corrections. Withdraw some.")
        if text.strip() and text not in self.corrections:
            self._prior.read_instruction(text)
            self.corrections.append(text)
        self._read_and_update()

    def withdraw(self, correction: str) -> None:
        """Take a correction back."""
        self.corrections = [text for text in self.corrections if text != correction]
        self._read_and_update()

    def recommend(self, start: Start | None = None) -> Trajectory:
        """Return the best trajectory from `start`, or from a start that has many alternatives.

        Where planning is slow or impossible, it is the best of those alternatives and of all that
        the learner has met from that start.
        """
        seen = [one for query, _ in self.answers for one in (query.first, query.second)]
        seen += [one for decision in self.decisions for one in chain(*decision.options)]
        seen += self._shown.values()
        best = best_trajectory(self.task, self.weight_vector, start, self._pool, seen)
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
        self._update(save_to)

    def candidates(self, among: Iterable[Trajectory] | None = None) -> Iterator[Query]:
        """Yield the questions not yet asked, in the order of the method's rule."""
        if among is None:
            pool = self._candidates
        else:
            pool = Pool(by_start(with_totals(self.task, among)), len(self.concepts))
        order = rank(self.method.part("rule"), pool, self.belief, self._rng(_RANKING))
        asked = {query.identity for query, _ in self.answers}
        return (query for k in order if (query := pool[k]).identity not in asked)

    def explain(self, query: Query | None = None) -> Explanation:
        """Say what the learner believes, with its reasons about `query` or another trade-off."""
        query = query and self._with_totals(query)
        return Explanation.of(self.belief, self._pool, self._prior.unmet, query)

    def add_concept(
        self,
        concept: Concept,
        function: Function | None = None,
        *,
        good: Iterable[Trajectory] = (),
        bad: Iterable[Trajectory] = (),
    ) -> None:
        """Learn a weight for one more concept. Earlier answers and words are taken in afresh.

        The concept is scored by a `function` of a trajectory, by likeness to trajectories that are
        `good` and `bad` in it, or else by the language model from its description.
        """
        check_concepts([*self.concepts, concept])
        added = AddedConcept.of(concept, self.model, function, good, bad).fitted(self._pool.groups)
        task = extended(self.task, added)
        answers = [(Query(*task.scored([q.first, q.second])), told) for q, told in self.answers]
        decisions = [decision.within(task) for decision in self.decisions]
        self._supplied = self._supplied and task.scored(self._supplied)
        self.task, self.answers, self.decisions = task, answers, decisions
        self._original_concepts += (added.concept,)
        self._prior.context = self._context
        del self._pool
        self._update()
        self._read_and_update()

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
        """Return each weight's shortest credible interval."""
        return self.belief.intervals(probability)

    @property
    def regret(self) -> float:
        """The expected loss of choosing by `weights`, as a share of that of a random choice."""
        return self._pool.regret(self.samples, self.weight_vector)

    @property
    def oracle(self) -> Oracle:
        """The language model as judge of whether this person could answer a query."""
        return Oracle(self.model, self._prior.context, self.answers)

    @property
    def transcript(self) -> Transcript:
        said = self.instruction, self.corrections, self.answers, self.decisions, self._examples
        return Transcript(*said, self._prior.readings)

    def save(self, path: PathLike) -> None:
        """Write JSON. Whatever interrupts it, the file is either the old one or the new.

        A preference there that this learner did not write or read is kept under a numbered name.
        Any other file is refused.
        """
        self.files.write(path, self)

    @classmethod
    def load(
        cls,
        path: PathLike,
        env: Any,
        *,
        model: str | LanguageModel | None = None,
        functions: Mapping[str, Function] | None = None,
        trajectories: Iterable[Trajectory] | None = None,
        parts: Mapping[str, Any] | None = None,
    ) -> Self:
        """Carry on from a file. Under other scales the weights keep their physical trade-offs.

        A server that the file names is asked nothing unless it is named again as the `model`.
        `functions` are those of added concepts, by name, and `parts` are the method's parts that
        are your own, by kind.
        """
        saved = read_preference(path)
        method, model = saved.method.restored(parts or {}), model or saved.model.restored()
        self = cls(env, seed=saved.seed, method=method, model=model)
        self.task = saved.with_added_concepts(self.task, self.model, functions or {})
        self._original_concepts = saved.concepts
        self._take(saved.transcript(self.task))
        self.files.adopt(path, saved, is_origin=True)
        self._supplied = None if trajectories is None else with_totals(self.task, trajectories, 2)
        self.belief = replace(self.belief, stated=weight_vector(saved.weights, saved.concepts))
        return self

    def restore(self, path: PathLike) -> None:
        """Take back the answers that an earlier run of this conversation saved. None is dropped."""
        saved, ours = read_preference(path), self.transcript
        if self.instruction and saved.instruction != self.instruction:
            raise InputError(f"{str(path)!r} holds the answers to another instruction.")
        if (whole := ours.joined(saved.transcript(self.task))) is not ours:
            self._take(whole)
        self.files.adopt(path, saved, is_origin=False)

    @cached_property
    def _pool(self) -> Pool:
        warn_of_constant(self.concepts, "no answer can tell how much that matters")
        return task_pool(self.task) if self._supplied is None else supplied_pool(self._supplied)

    @cached_property
    def _candidates(self) -> Pool:
        pool = self._pool
        if self._supplied is not None:
            return pool
        task, rng = require(self.task, Playable, "A query source"), self._rng(_PROPOSALS)
        groups = self.method.part("source")(QueryContext(task, self.belief, rng, len(self.answers)))
        if groups is pool.groups:
            return pool
        # The pool's own groups have been checked, and scored on any added concepts.
        known = set(map(id, pool.groups))
        scored = (group if id(group) in known else with_totals(task, group) for group in groups)
        return Pool(scored, len(self.concepts))

    @property
    def _context(self) -> Context:
        known = instructions_of(self.task)
        return Context(known.setting, self.concepts, (*known.examples, *self._examples))

    @property
    def _said(self) -> list[str]:
        return [self.instruction, *(told.explanation for told in self.feedback), *self.corrections]

    def _take(self, transcript: Transcript) -> None:
        self.instruction, self.corrections, self.answers, self.decisions = transcript[:4]
        self._examples, self._prior.readings = transcript.examples, transcript.readings
        self._prior.context = self._context
        self._update()

    def _with_totals(self, query: Query) -> Query:
        first, second = with_totals(self.task, [query.first, query.second])
        return replace(query, first=first, second=second)

    def _read_and_update(self) -> None:
        self._prior.catch_up(self._said)
        self._update()

    def _update(self, save_to: PathLike | None = None) -> None:
        """Replace the posterior with that of everything said and answered so far."""
        vars(self).pop("_candidates", None)
        varying = varying_in_either(self._original_concepts, self.concepts)
        choices = sum(told.choice in ("first", "second") for told in self.feedback)
        choices += len(self.decisions)
        self.belief = Posterior(
            self.concepts,
            self._original_concepts,
            self._prior.distribution(self._said, self.corrections, varying, choices),
            self.method.part("likelihood"),
            tuple(self.answers),
            tuple(self.decisions),
            seed=(self.seed, _POSTERIOR),
        )
        if save_to is not None:
            self.save(save_to)
        self.broadcast.send(self)

    def _rng(self, stream: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, stream, len(self.answers)])
