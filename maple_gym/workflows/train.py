"""This workflow learns a preference, trains an agent on it, and writes a report."""

from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym

from maple_gym import agents
from maple_gym.agents.distillation.dagger import legend_for
from maple_gym.agents.factory import check_spaces
from maple_gym.core.capabilities import Adviser, supports
from maple_gym.core.concept import Weights
from maple_gym.core.errors import InputError, check_count
from maple_gym.core.stack import task_of
from maple_gym.core.system.devices import one_thread
from maple_gym.core.system.files import PathLike, atomic_write, write_text
from maple_gym.language import DEFAULT_MODEL, LanguageModel, model_named
from maple_gym.language.hub import running_on
from maple_gym.preferences.feedback import Feedback, Query, Teacher
from maple_gym.preferences.learner import Maple
from maple_gym.preferences.methods import Method, method_named
from maple_gym.preferences.teachers.simulated import SimulatedTeacher
from maple_gym.preferences.teachers.terminal import TerminalTeacher
from maple_gym.workflows.evaluation import evaluate
from maple_gym.workflows.progress import ProgressDisplay
from maple_gym.workflows.saved_options import check_scorable, options_for
from maple_gym.workflows.teaching.session import Page
from maple_gym.workflows.training.config import AgentConfig, LearnerConfig, TeacherConfig
from maple_gym.workflows.training.folder import RunFolder
from maple_gym.workflows.training.learning_curve import LearningCurve, Point
from maple_gym.workflows.training.report import Report
from maple_gym.workflows.training.verdict import verdict_on
from maple_gym.wrappers import LearnedReward
from maple_gym.wrappers.added import with_added_concepts
from maple_gym.wrappers.factory import make_batch, make_single, spec_of


def train(
    env_id: str,
    out: PathLike,
    *,
    options: Mapping[str, Any] | None = None,
    instruction: str = "",
    simulate: Weights | None = None,
    teacher: Teacher | None = None,
    page: Page | None = None,
    preference: PathLike | None = None,
    questions: int = 10,
    regret: float | None = None,
    method: str | Method = "default",
    model: str | LanguageModel = DEFAULT_MODEL,
    agent: str = "ppo",
    steps: int | None = None,
    device: str = "auto",
    rules: bool = False,
    seed: int = 0,
    quiet: bool = False,
) -> dict[str, Any]:
    """Learn a preference, train an agent on it, and return what `out/results.json` holds.

    The answers come from a simulated person with the weights `simulate`, from `teacher`, from a
    `page` such as `BrowserTeacher`, or else from the terminal. With a saved `preference` nothing
    is asked, its options carry over, and `simulate` only judges the result. After an interruption,
    the same call carries on from the saved answers and checkpoint.
    """
    check_count("seed", seed, 0)
    if preference is not None and (instruction or teacher or page):
        raise InputError("A saved preference is used as it is. Drop the instruction or teacher.")
    learning = LearnerConfig(instruction, method, model_named(model))
    teaching = TeacherConfig(simulate, teacher, page, questions, regret)
    training = AgentConfig(agent, steps, device, rules)
    folder, display = RunFolder(Path(out)), ProgressDisplay(quiet)
    run = _Run(learning, teaching, training, seed, folder, display)

    folder.check_usable()
    envs, given = run.prepare(env_id, options, preference)
    settings = run.settings(env_id, envs, given)
    with folder.claimed(settings), running_on(device), ExitStack() as stack:
        for env in envs:
            stack.enter_context(closing(env))
        learner = given or run.start_learner(envs)
        learner.save(folder.preference)
        if folder.checkpoints.exists():
            display.say(f"Training has begun on {len(learner.answers)} answers, and carries on.")
        elif given is None:
            run.ask_questions(learner, stack)
        display.say(f"Learned: {_largest(learner.weights)}")
        trained, curve = run.train_agent(learner, envs)
        report = run.assess(trained, curve, learner, envs)
        report.write(folder)
        folder.remove_checkpoint(agent)
    return report.results


class _Environments(NamedTuple):
    single: gym.Env[Any, Any]
    batch: gym.vector.VectorEnv[Any, Any, Any]  # for training
    unseen: gym.Env[Any, Any]  # for evaluation, with held-out starts where the task has any


@dataclass(frozen=True)
class _Run:
    """A run holds the settings of one call of `train`, and has a method for each step."""

    learning: LearnerConfig
    teaching: TeacherConfig
    training: AgentConfig
    seed: int
    folder: RunFolder
    display: ProgressDisplay

    def prepare(
        self, env_id: str, options: Mapping[str, Any] | None, preference: PathLike | None
    ) -> tuple[_Environments, Maple | None]:
        """Make the environments and load any preference, so as to fail before a person is asked."""
        options = options_for(spec_of(env_id).id, options, preference)
        self.display.say(f"Preparing {env_id}{f' with {options}' if options else ''}...")
        env, agent = make_single(env_id, options), self.training.name
        given = None if preference is None else Maple.load(preference, env)
        if given is not None:
            check_scorable(given.task)
        held_out = dict(task_of(env).held_out)
        unseen = make_single(env_id, options | held_out) if held_out else env
        env, unseen = (with_added_concepts(each, given) for each in (env, unseen))
        batch = make_batch(env, agents.recipe_for(agent, env).num_envs)
        check_spaces(agent, env.observation_space, env.action_space)
        if agent == "maskable-ppo" and not env.has_wrapper_attr("action_masks"):
            raise InputError(f"{env_id} has no action_masks, which {agent} needs. Choose ppo.")
        if self.training.rules:
            legend_for(env)
        unseen.reset(seed=self.seed)
        return _Environments(env, batch, unseen), given

    def settings(self, env_id: str, envs: _Environments, given: Maple | None) -> dict[str, Any]:
        """Return what `settings.json` holds, which a resumed run must repeat."""
        task = task_of(envs.single)
        return {
            "environment": env_id,
            "options": task.options,
            "instruction": self.learning.instruction,
            "method": self.learning.saved_method,
            "simulate": self.teaching.true_weights(task),
            "preference": given and given.weights,
            "seed": int(self.seed),
            "agent": self.training.name,
            "questions": int(self.teaching.questions),
            "regret": self.teaching.regret and float(self.teaching.regret),
        }

    def start_learner(self, envs: _Environments) -> Maple:
        config, say = self.learning, self.display.say
        if self.folder.preference.exists():
            path, parts = self.folder.preference, method_named(config.method).custom_parts
            learner = Maple.load(path, envs.batch, model=config.model, parts=parts)
            say(f"Carrying on from {len(learner.answers)} saved answers.")
            return learner
        words = config.instruction if config.instruction.strip() else ""
        if words:
            say(f"Reading {words!r}...")
        learner = Maple(envs.batch, words, seed=self.seed, method=config.method, model=config.model)
        if words:
            say(f"From the words alone: {_largest(learner.weights)}")
        return learner

    def ask_questions(self, learner: Maple, stack: ExitStack) -> None:
        """Ask the questions that are left. A page stays open until the `stack` closes."""
        config, path, regret = self.teaching, self.folder.preference, self.teaching.regret
        left, teacher = max(config.questions - len(learner.answers), 0), config.teacher
        if config.simulate is not None:
            teacher = SimulatedTeacher(config.simulate, seed=self.seed)
        if config.page is not None:
            page = stack.enter_context(config.page(learner, path))
            page.give(left, regret=regret, then="Finishing starts the training, in the terminal.")
        elif teacher is None:  # a live bar would draw over the prompt
            learner.learn(TerminalTeacher(self.folder.question), left, regret=regret, save_to=path)
            self.folder.question.unlink(missing_ok=True)
        else:
            with self.display.bar(f"Asking {left} questions", left) as advance:

                def counted(query: Query) -> Feedback | None:
                    advance(1)
                    return teacher(query)

                learner.learn(counted, left, regret=regret, save_to=path)

    def train_agent(self, learner: Maple, envs: _Environments) -> tuple[Any, list[Point]]:
        name, device, seed = self.training.name, self.training.device, self.seed
        steps = self.training.steps or agents.recipe_for(name, envs.single).steps
        with self.display.bar(f"Training {name}", steps) as advance, one_thread():
            checkpoint = self.folder.checkpoints / name
            curve = LearningCurve(steps, advance, checkpoint / "curve.json")
            agent = agents.make(name, LearnedReward(envs.batch, learner), seed=seed, device=device)
            agents.learn_or_resume(agent, steps, checkpoint, callback=curve)
        with atomic_write(self.folder.policy) as file:
            agent.save(file)  # type: ignore[arg-type]
        return agent, curve.points

    def assess(self, agent: Any, curve: list[Point], learner: Maple, envs: _Environments) -> Report:
        task, name, steps = task_of(envs.single), self.training.name, agent.num_timesteps
        true = self.teaching.true_weights(task)
        self.display.say("Evaluating...")
        evaluation = evaluate(agent, envs.unseen, learner.weights, true, seed=self.seed)
        advice = rules = None
        if supports(task, Adviser):
            self.display.say("Working out advice...")
            advice = task.advise(learner.weights, self.seed)
            write_text(self.folder.advice, advice.as_csv())
        if self.training.rules:
            self.display.say("Putting the agent into rules...")
            rules = agents.distil(agent, envs.single, learner, seed=self.seed)
            write_text(self.folder.rules, f"{rules}\n")
        usual_steps = agents.recipe_for(name, envs.single).steps
        verdict = verdict_on(evaluation, learner.weights, steps, usual_steps)
        return Report(learner, true, name, steps, curve, evaluation, verdict, advice, rules)


def _largest(weights: dict[str, float]) -> str:
    names = sorted(weights, key=lambda name: -abs(weights[name]))
    shown = ", ".join(f"{name} {weights[name]:.2f}" for name in names[:5])
    return f"{shown}, ..." if len(names) > 5 else shown
