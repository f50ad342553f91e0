"""A training run's report gives what it found, as JSON and as one self-contained page."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from maple_gym.agents.distillation.dagger import Distilled
from maple_gym.core.advice import Advice
from maple_gym.core.capabilities import Drawable, Playable, require
from maple_gym.core.concept import format_amount
from maple_gym.core.system.files import write_text
from maple_gym.preferences.learner import Maple
from maple_gym.preferences.picture import weights_chart
from maple_gym.workflows.evaluation import Evaluation
from maple_gym.workflows.pages import embedded, render
from maple_gym.workflows.training.folder import RunFolder
from maple_gym.workflows.training.learning_curve import Point, curve_chart
from maple_gym.workflows.training.verdict import Verdict

NEGLIGIBLE = 1e-4  # a difference in cost that is only rounding


@dataclass(frozen=True)
class Report:
    learner: Maple
    true_weights: dict[str, float] | None  # known only of a simulated person
    agent: str
    steps: int
    curve: list[Point]
    evaluation: Evaluation
    verdict: Verdict
    advice: Advice | None
    rules: Distilled | None

    @cached_property
    def results(self) -> dict[str, Any]:
        task = require(self.learner.task, Playable, "A report")
        skips = sum(told.choice == "skip" for told in self.learner.feedback)
        gains = self.evaluation.gains("agent")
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
                "better": float(np.mean(gains > NEGLIGIBLE)),
                "same": float(np.mean(np.abs(gains) <= NEGLIGIBLE)),
                "worse": float(np.mean(gains < -NEGLIGIBLE)),
            },
            **({"advice": self.advice.as_json()} if self.advice else {}),
            **({"rules": self.rules.as_json()} if self.rules else {}),
            "learning_curve": self.curve,
        }

    def write(self, folder: RunFolder) -> None:
        write_text(folder.results, json.dumps(self.results, indent=1) + "\n")
        played, leader = self.evaluation.trajectories, next(iter(self.evaluation.planners), "agent")
        # Of the starts where the preference makes a difference, take the middle fifth by its gain,
        # so that the example is typical, and of those the longest, so that there is much to see.
        gains = self.evaluation.gains(leader)
        changed = [index for index in np.argsort(gains) if abs(gains[index]) > NEGLIGIBLE]
        typical = changed[2 * len(changed) // 5 : 3 * len(changed) // 5 + 1] or [0]
        index = max(typical, key=lambda index: len(played[leader][index].actions))
        example = {k: played[k][index] for k in ("agent", leader, self.evaluation.baseline)}
        task = require(example["agent"].task, Drawable, "A report")

        has_goal = "success" in self.results["evaluation"]["agent"]
        page = render(
            "training/report.html",
            results=self.results,
            baseline=self.evaluation.baseline,
            planners=self.evaluation.planners,
            leader=leader,
            figure=format_amount,
            changed=len(changed),
            explanation=self.learner.explain(),
            example={name: task.describe(trajectory) for name, trajectory in example.items()},
            picture=embedded(task.draw(list(example.values()), list(example))),
            weights_chart=embedded(weights_chart(self.learner.belief, self.true_weights)),
            curve_chart=len(self.curve) > 1 and embedded(curve_chart(self.curve, has_goal)),
        )
        write_text(folder.report, page)
