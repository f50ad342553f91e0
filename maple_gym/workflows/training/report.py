"""What a training run found, as numbers and as one self-contained page."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from maple_gym.agents.distillation.dagger import Distilled
from maple_gym.core.advice import Advice
from maple_gym.core.concept import figure
from maple_gym.core.system.files import write_text
from maple_gym.preferences.learner import Maple
from maple_gym.preferences.picture import weights_chart
from maple_gym.workflows.evaluation import Evaluation, planner_names
from maple_gym.workflows.pages import embedded, render
from maple_gym.workflows.training.learning_curve import curve_chart
from maple_gym.workflows.training.verdict import Verdict

NEGLIGIBLE = 1e-4  # a difference in cost that is only rounding


@dataclass(frozen=True)
class Outcome:
    learner: Maple
    true_weights: dict[str, float] | None  # known only of a simulated person
    agent: str
    steps: int
    curve: list[list[float]]
    evaluation: Evaluation
    verdict: Verdict
    advice: Advice | None = None
    distilled: Distilled | None = None

    @cached_property
    def results(self) -> dict[str, Any]:
        task = self.learner.task
        skips = sum(told.choice == "skip" for told in self.learner.feedback)
        saved = self.evaluation.costs(self.evaluation.baseline) - self.evaluation.costs("agent")
        return {
            "environment": {"id": task.id, "options": dict(task.options)},
            "instruction": self.learner.instruction,
            "answers": len(self.learner.answers),
            "comparisons": len(self.learner.answers) - skips,
            "skips": skips,
            "corrections": list(self.learner.corrections),
            "decisions": len(self.learner.decisions),
            "weights": self.learner.weights,
            "intervals": {name: list(ends) for name, ends in self.learner.intervals().items()},
            "simulated_weights": self.true_weights,
            "agent": self.agent,
            "steps": self.steps,
            "verdict": self.verdict._asdict(),
            "held_out": bool(task.held_out),
            "episodes": len(self.evaluation.trajectories["agent"]),
            "evaluation": self.evaluation.summary(),
            "agent_against_baseline": {
                "better": float(np.mean(saved > NEGLIGIBLE)),
                "same": float(np.mean(np.abs(saved) <= NEGLIGIBLE)),
                "worse": float(np.mean(saved < -NEGLIGIBLE)),
            },
            **({"advice": self.advice.as_json()} if self.advice else {}),
            **({"rules": self.distilled.as_json()} if self.distilled else {}),
            "learning_curve": self.curve,
        }


def write_report(path: Path, outcome: Outcome) -> None:
    learner, evaluation = outcome.learner, outcome.evaluation
    task, baseline = learner.task, evaluation.baseline
    leader = next(iter(planner_names(task)), "agent")

    # Of the starts where the preference makes a difference, take the middle fifth by its gain, so
    # that the example is typical, and of those the longest, so that there is something to see.
    gains = evaluation.costs(baseline) - evaluation.costs(leader)
    changed = [index for index in np.argsort(gains) if abs(gains[index]) > NEGLIGIBLE]
    typical = changed[2 * len(changed) // 5 : 3 * len(changed) // 5 + 1] or [0]
    index = max(typical, key=lambda index: len(evaluation.trajectories[leader][index].actions))
    example = {name: evaluation.trajectories[name][index] for name in ("agent", leader, baseline)}
    shown_by = example["agent"].task

    has_goal = "success" in outcome.results["evaluation"]["agent"]
    page = render(
        "training/report.html",
        results=outcome.results,
        baseline=baseline,
        leader=leader,
        planners=planner_names(task),
        figure=figure,
        changed=len(changed),
        explanation=learner.explain(),
        example={name: shown_by.describe(trajectory) for name, trajectory in example.items()},
        picture=embedded(shown_by.draw(list(example.values()), list(example))),
        weights_chart=embedded(weights_chart(learner.belief, outcome.true_weights)),
        curve_chart=len(outcome.curve) > 1 and embedded(curve_chart(outcome.curve, has_goal)),
    )
    write_text(path, page)
