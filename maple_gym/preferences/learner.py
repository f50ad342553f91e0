"""MAPLE's Algorithm 1 (Mahmud, Nakamura and Zilberstein)."""

import os
import secrets
import warnings
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from maple_gym.core.arrays import Floats
from maple_gym.core.concept import named, scale_ratios, warn_of_constant, weight_vector
from maple_gym.core.errors import InputError, MapleError, MapleWarning, check_count
from maple_gym.core.task import task_of
from maple_gym.core.trajectory import Trajectory
from maple_gym.language import DEFAULT_MODEL, LanguageModel
from maple_gym.preferences.feedback import Feedback, Query, Teacher, check_text
from maple_gym.preferences.likelihood import VOTES, Differences
from maple_gym.preferences.posterior import sample_posterior
from maple_gym.preferences.prior import Particles, Prior
from maple_gym.preferences.questions import (
    Pool,
    identity,
    information_gain,
    supplied_queries,
    task_queries,
)
from maple_gym.preferences.saved import (
    SavedAnswer,
    SavedEnvironment,
    SavedPreference,
    SavedTrajectory,
)
from maple_gym.preferences.words import Words

PathLike = str | os.PathLike[str]
_POOL, _POSTERIOR, _ORDER = range(3)  # independent random streams


class NoQuestionsLeftError(MapleError):
    pass


class Maple:
    """Learns a weight for each of an environment's concepts, from words and comparisons.

    Args:
        env: Any maple-gym environment, wrapped or not. Its state is never changed.
        instruction: What the person wants, in English. Without one the prior is flat.
        seed: The same seed, words and answers give the same questions and weights.
        model: An entailment model's Hugging Face name or folder, or any `LanguageModel`.
        trajectories: Ask about these, in place of the task's own plans or rollouts.

    Attributes:
        answers: Each query that it was told about, with the feedback, in order.
    """

    def __init__(
        self,
        env: Any,
        instruction: str | None = None,
        *,
        seed: int | None = None,
        model: str | LanguageModel = DEFAULT_MODEL,
        trajectories: Iterable[Trajectory] | None = None,
    ) -> None:
        self.task = task_of(env)
        self.concepts = self.task.concepts
        self.instruction = "" if instruction is None else instruction
        self.seed = secrets.randbits(32) if seed is None else seed
        check_text("instruction", self.instruction)
        check_count("seed", self.seed, 0)
        self._supplied = None if trajectories is None else self._checked(trajectories)
        self.answers: list[tuple[Query, Feedback]] = []
        # A preference stays in the scales of the place where it began, wherever it is loaded.
        self._home = SavedEnvironment(id=self.task.id, options=dict(self.task.options))
        self._home_concepts = self.concepts
        self._words = Words(model, self.concepts)
        self._words.read_instruction(self.instruction)

    def learn(self, teacher: Teacher, budget: int = 10, *, save_to: PathLike | None = None) -> Self:
        """Ask up to `budget` more questions. With `save_to`, each answer is on disk at once."""
        check_count("budget", budget, 0)
        for _ in range(budget):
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

    def ask(self) -> Query:
        """The question not yet asked whose answer would tell the most."""
        asked = {identity(query) for query, _ in self.answers}
        queries = [query for key, query in self._pool.items() if key not in asked]
        if not queries:
            raise NoQuestionsLeftError(
                f"No question is left after {len(self.answers)}: there are no more pairs of "
                "trajectories that differ."
            )
        query = queries[information_gain(self._differences(queries), self._posterior).argmax()]
        swap = self._rng(_ORDER, len(self.answers)).random() < 0.5  # people favour a position
        return Query(query.second, query.first) if swap else query

    def tell(self, query: Query, feedback: Feedback, *, save_to: PathLike | None = None) -> None:
        """Take an answer. Its explanation, if it has one, updates the prior."""
        if not (isinstance(query, Query) and isinstance(feedback, Feedback)):
            raise InputError(
                f'tell takes a Query and a Feedback, such as Feedback("first"), not {feedback!r} '
                f"for a {type(query).__name__}."
            )
        self._checked([query.first, query.second])
        try:
            self.answers.append((query, feedback))
            self._revise(save_to)
            if self._words.read_explanations([told.explanation for told in self.feedback]):
                self._revise(save_to)
        except KeyboardInterrupt:
            self._revise(save_to)
            raise

    @property
    def feedback(self) -> list[Feedback]:
        return [feedback for _, feedback in self.answers]

    @property
    def weights(self) -> dict[str, float]:
        """The posterior mean, at unit length."""
        return named(self.weight_vector, self.concepts)

    @cached_property
    def weight_vector(self) -> Floats:
        return self._here(self._home_weights)

    @property
    def samples(self) -> Floats:
        """(particles, concepts) Equally likely weights from the posterior, of unit length."""
        return self._here(self._posterior.weights)

    def intervals(self, probability: float = 0.9) -> dict[str, tuple[float, float]]:
        """Each weight's central credible interval."""
        low, high = np.quantile(
            self.samples, [0.5 - probability / 2, 0.5 + probability / 2], axis=0
        )
        return {c.name: (float(low[k]), float(high[k])) for k, c in enumerate(self.concepts)}

    def save(self, path: PathLike) -> None:
        """Write JSON. Whatever interrupts it, the file is either the old one or the new."""
        answers = [
            SavedAnswer(
                first=SavedTrajectory.of(query.first, self._ratios),
                second=SavedTrajectory.of(query.second, self._ratios),
                feedback=feedback,
            )
            for query, feedback in self.answers
        ]
        SavedPreference(
            weights=named(self._home_weights, self.concepts),
            instruction=self.instruction,
            environment=self._home,
            concepts=self._home_concepts,
            seed=self.seed,
            model=self._words.model.name,
            readings=self._words.readings,
            answers=answers,
        ).write(Path(path))

    @classmethod
    def load(
        cls,
        path: PathLike,
        env: Any,
        *,
        model: str | LanguageModel | None = None,
        trajectories: Iterable[Trajectory] | None = None,
    ) -> Self:
        """Carry on from a file. Under other scales the weights keep their physical trade-offs."""
        saved = SavedPreference.read(Path(path))
        learner = cls(env, seed=saved.seed, model=model or saved.model, trajectories=trajectories)
        learner.instruction = saved.instruction
        learner._home, learner._home_concepts = saved.environment, saved.concepts
        learner._words.readings = saved.readings
        task, ratios = learner.task, learner._ratios
        learner.answers = [
            (Query(a.first.restored(task, ratios), a.second.restored(task, ratios)), a.feedback)
            for a in saved.answers
        ]
        learner._home_weights = weight_vector(saved.weights, saved.concepts)
        return learner

    @cached_property
    def _posterior(self) -> Particles:
        texts = [self.instruction, *(feedback.explanation for feedback in self.feedback)]
        prior = Prior.from_readings(self.concepts, self._words.emphases(texts))
        differences = self._differences([query for query, _ in self.answers])
        votes = np.reshape([VOTES[feedback.choice] for feedback in self.feedback], (-1, 2))
        return sample_posterior(prior, differences, votes, self._rng(_POSTERIOR))

    @cached_property
    def _home_weights(self) -> Floats:
        return weight_vector(self._posterior.weights.mean(axis=0), self.concepts)

    @cached_property
    def _pool(self) -> Pool:
        warn_of_constant(self.concepts, "no answer can tell how much that matters")
        if self._supplied is not None:
            return supplied_queries(self._supplied, self._rng(_POOL))
        return task_queries(self.task, self._rng(_POOL))

    @cached_property
    def _ratios(self) -> Floats:
        return scale_ratios(self._home_concepts, self.concepts)

    def _checked(self, trajectories: Iterable[Trajectory]) -> list[Trajectory]:
        given = list(trajectories)
        for trajectory in given:
            if not isinstance(trajectory, Trajectory):
                raise InputError(
                    f"Expected a Trajectory, not a {type(trajectory).__name__}. Make one with "
                    "maple_gym.rollout(env, policy) or task.recorded(observations, actions)."
                )
            if trajectory.task.concepts != self.concepts:
                raise InputError(
                    "A trajectory comes from an environment with other concepts or scales."
                )
        if len(given) < 2:
            raise InputError(f"Comparing takes at least 2 trajectories, not {len(given)}.")
        return given

    def _here(self, home_weights: Floats) -> Floats:
        weights = home_weights * self._ratios
        return weights / np.linalg.norm(weights, axis=-1, keepdims=True)

    def _differences(self, queries: list[Query]) -> Differences:
        differences = Differences.of(queries, len(self.concepts))
        return differences._replace(concepts=differences.concepts * self._ratios)

    def _revise(self, save_to: PathLike | None) -> None:
        for belief in ("_posterior", "_home_weights", "weight_vector"):
            vars(self).pop(belief, None)
        if save_to is not None:
            self.save(save_to)

    def _rng(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *stream])
