"""Run both stages, to estimate a transition kernel with its uncertainty, and a policy."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import softmax

from maple_gym.core.arrays import Bools, Floats
from maple_gym.core.bellman import value_iteration
from maple_gym.core.errors import InputError, MapleWarning
from maple_gym.core.system.files import write_picture
from maple_gym.hints.em import Mixture, Noise, fit_mixture
from maple_gym.hints.families import Kernels
from maple_gym.hints.histories import Histories, Step
from maple_gym.hints.priors import hint_priors
from maple_gym.hints.problem import Problem
from maple_gym.hints.summaries import summaries_of
from maple_gym.language import DEFAULT_MODEL, LanguageModel, model_named
from maple_gym.preferences.feedback import check_text

MAX_SAMPLES, MAX_NUMBERS = 2000, 10_000_000  # kernels from the posterior, and their total size
LISTED = 12  # the most trusted histories that are printed by name


@dataclass(frozen=True)
class Dynamics:
    """The estimated dynamics print as text, and `save` draws them.

    Attributes:
        priors: Each history's probability, from the hint, of being of the same kind as ours.
        summaries: What the language model was told of each history.
    """

    problem: Problem
    names: Sequence[str]
    summaries: Sequence[str]
    priors: Floats
    family: Kernels
    mixture: Mixture
    seed: int = 0

    @cached_property
    def kernel(self) -> Floats:
        """Return the posterior mean of P(next state | state, action), (actions, states, states)."""
        return np.tensordot(self.mixture.chances, self.family.means(self.mixture.totals), 1)

    @cached_property
    def intervals(self) -> Floats:
        """Return 90% credible intervals, (2, actions, states, states). Unknown rows get 0 to 1."""
        low, high = np.quantile(self._samples, [0.05, 0.95], axis=0)
        unknown = self.unknown[..., None]
        return np.stack([np.where(unknown, 0, low), np.where(unknown, 1, high)])

    @cached_property
    def unknown(self) -> Bools:
        """Mark the rows, (actions, states), that likely had no trusted step, and so are guesses."""
        steps = self.mixture.totals.reshape(-1, *self.problem.shape).sum(axis=-1)
        return np.tensordot(self.mixture.chances, steps < 0.5, 1) > 0.5

    @cached_property
    def policy(self) -> dict[str, str]:
        """Return the best action in each state, by value iteration on the mean `kernel`."""
        best, actions = self._greedy(self.kernel), list(self.problem.actions)
        return {state: actions[k] for state, k in zip(self.problem.states, best, strict=True)}

    @cached_property
    def confidence(self) -> dict[str, float | None]:
        """Return the chance that the policy is right, by state. An unknown action gives None."""
        shares = (self._greedy(self._samples) == self._greedy(self.kernel)).mean(axis=0).tolist()
        rows = zip(self.problem.states, shares, map(any, self.unknown.T), strict=True)
        return {state: None if unknown else share for state, share, unknown in rows}

    @property
    def trust(self) -> dict[str, float]:
        """Return the posterior probability that each history is of the same kind as ours."""
        return dict(zip(self.names, self.mixture.trust.tolist(), strict=True))

    def as_json(self) -> dict[str, Any]:
        states, actions = list(self.problem.states), list(self.problem.actions)
        kernel, low, high = (
            dict(zip(actions, one.tolist(), strict=True)) for one in (self.kernel, *self.intervals)
        )
        unknown = [{"state": states[s], "action": actions[a]} for a, s in np.argwhere(self.unknown)]
        rows = zip(self.trust.items(), self.priors.tolist(), self.summaries, strict=True)
        return {
            "states": states,
            "kernel": kernel,
            "policy": list(self.policy.values()),
            "confidence": list(self.confidence.values()),
            "low": low,
            "high": high,
            "unknown": unknown,
            "histories": {
                name: {"trust": trust, "prior": prior, "summary": summary}
                for (name, trust), prior, summary in rows
            },
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Draw each action's kernel and the trust in each history, as a PNG file."""
        from maple_gym.hints.picture import draw_dynamics

        ranges = np.where(self.unknown[..., None], np.nan, [self.kernel, *self.intervals])
        picture = draw_dynamics(self.problem, ranges, self.policy, self.trust, self.priors)
        write_picture(Path(path), picture)

    def __str__(self) -> str:
        return "\n\n".join([self._policy_text(), *self._kernel_texts(), self._trust_text()])

    def _policy_text(self) -> str:
        lines = ["Policy"]
        for state, action in self.policy.items():
            chance = self.confidence[state]
            sure = "a guess" if chance is None else f"{min(chance, 0.99):.0%} sure"
            lines.append(f"  {self.problem.states[state]}: {self.problem.actions[action]} ({sure})")
        return "\n".join(lines)

    def _kernel_texts(self) -> Iterable[str]:
        states, (low, high) = list(self.problem.states.values()), 100 * self.intervals
        for a, action in enumerate(self.problem.actions.values()):
            lines = [f"After “{action}”, with 90% intervals"]
            for s, state in enumerate(states):
                outcomes = (
                    f"{after} {self.kernel[a, s, t]:.0%} ({low[a, s, t]:.0f}–{high[a, s, t]:.0f})"
                    for t, after in enumerate(states)
                    if high[a, s, t] >= 0.5
                )
                said = "unknown: no trusted step" if self.unknown[a, s] else ", ".join(outcomes)
                lines.append(f"  {state} → {said}")
            yield "\n".join(lines)

    def _trust_text(self) -> str:
        ranked = sorted(self.trust.items(), key=lambda pair: -round(pair[1], 2))
        trusted = [f"{name!r} {share:.0%}" for name, share in ranked if share > 0.5]
        more = f", and {len(trusted) - LISTED:,} more" if len(trusted) > LISTED else ""
        listed = f": {', '.join(trusted[:LISTED])}{more}" if trusted else ""
        return f"Trusted {len(trusted):,} of {len(ranked):,} histories{listed}."

    def _greedy(self, kernel: Floats) -> Any:
        return value_iteration(kernel, self.problem.reward, self.problem.discount).argmax(axis=-1)

    @cached_property
    def _samples(self) -> Floats:
        rng, mixture = np.random.default_rng(self.seed), self.mixture
        count = min(MAX_SAMPLES, MAX_NUMBERS // self.kernel.size)
        shapes = rng.choice(self.family.posterior(mixture.totals), count, p=mixture.chances)
        # Gamma variates in logarithms, since those of a small shape underflow.
        logs = np.log(rng.gamma(shapes + 1)) - rng.standard_exponential(shapes.shape) / shapes
        return softmax(logs, axis=-1)


def learn_dynamics(
    problem: Problem,
    histories: Histories | Mapping[Any, Iterable[Step]] | Iterable[Iterable[Step]],
    current: Histories | Iterable[Step],
    hint: str = "",
    *,
    model: str | LanguageModel = DEFAULT_MODEL,
    noise: Noise = "learned",
    kappa: float | None = None,
    seed: int = 0,
) -> Dynamics:
    """Estimate one system's dynamics from its own short record, others' records, and a remark.

    Args:
        histories: The other systems' records, each as (state, action) pairs in order.
        current: This system's record, in the same form.
        hint: A remark about this system. Without one, no language model loads.
        noise: What systems of other kinds are taken to be: "learned", or the talk's "uniform".
        kappa: The score at which a history is as likely to be of our kind as not.
    """
    check_text("hint", hint)
    if kappa is not None and not np.isfinite(kappa):
        raise InputError(f"kappa must be a finite number, not {kappa!r}.")
    others = histories if isinstance(histories, Histories) else Histories.of(problem, histories)
    own = current if isinstance(current, Histories) else Histories.of(problem, [current])
    summaries, priors = summaries_of(problem, others.counts), np.full(len(others.names), 0.5)
    if hint.strip() and summaries:
        judge = model_named(model)
        priors = hint_priors(
            hint, summaries, judge, background=problem.background, kappa=kappa, seed=seed
        )
        if np.ptp(priors) < 0.1:
            message = f"The language model found that {hint!r} fits no history better than another."
            warnings.warn(message, MapleWarning, stacklevel=2)
    family = Kernels(problem.pseudocounts).shrunk_to(others.counts.sum(axis=0))
    mixture = fit_mixture(family, own.counts.sum(axis=0), others.counts, priors, noise, seed)
    return Dynamics(problem, others.names, summaries, priors, family, mixture, seed)
