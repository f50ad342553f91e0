"""The main job: learn a preference, train an agent on it, and report."""

import json
import os
from collections.abc import Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from maple_gym import agents
from maple_gym.agents.devices import one_thread
from maple_gym.agents.distillation.dagger import legend_for
from maple_gym.agents.factory import check_spaces
from maple_gym.core.capabilities import Adviser, supports
from maple_gym.core.concept import Weights, named, weight_vector
from maple_gym.core.errors import InputError, check_choice, check_count, check_share
from maple_gym.core.stack import task_of
from maple_gym.core.system.devices import check_device
from maple_gym.core.system.files import atomic_write, write_text
from maple_gym.language import DEFAULT_MODEL, LanguageModel, model_named
from maple_gym.language.hub import running_on
from maple_gym.preferences.feedback import Feedback, Query, Teacher, check_text
from maple_gym.preferences.learner import Maple
from maple_gym.preferences.methods import METHODS
from maple_gym.preferences.teachers.simulated import SimulatedTeacher
from maple_gym.preferences.teachers.terminal import TerminalTeacher
from maple_gym.workflows.evaluation import evaluate, planner_names
from maple_gym.workflows.progress import ProgressDisplay
from maple_gym.workflows.saved_options import check_scorable, options_for
from maple_gym.workflows.teaching.session import Page
from maple_gym.workflows.training.folder import RunFolder
from maple_gym.workflows.training.learning_curve import LearningCurve
from maple_gym.workflows.training.report import Outcome, write_report
from maple_gym.workflows.training.verdict import verdict_on
from maple_gym.wrappers import LearnedReward
from maple_gym.wrappers.added import with_added_concepts
from maple_gym.wrappers.factory import make_batch, make_single, spec_of


def train(
    env_id: str,
    out: str | os.PathLike[str],
    *,
    options: Mapping[str, Any] | None = None,
    instruction: str = "",
    simulate: Weights | None = None,
    teacher: Teacher | None = None,
    page: Page | None = None,
    preference: str | os.PathLike[str] | None = None,
    questions: int = 10,
    regret: float | None = None,
    method: str = "default",
    model: str | LanguageModel = DEFAULT_MODEL,
    agent: str = "ppo",
    steps: int | None = None,
    device: str = "auto",
    rules: bool = False,
    seed: int = 0,
    quiet: bool = False,
) -> dict[str, Any]:
    """Fill the folder `out`, and return what its `results.json` holds.

    The answers come from a simulated person with the weights `simulate`, from `teacher`, from a
    `page` such as `BrowserTeacher`, or else from the terminal. With a saved `preference` nothing
    is asked, its options carry over, and `simulate` only judges the result. Called again after an
    interruption, it carries on from its answers and checkpoint.
    """
    check_choice("agent", agent, agents.AGENTS)
    check_choice("method", method, METHODS)
    check_count("questions", questions, 0)
    check_count("seed", seed, 0)
    if regret is not None:
        check_share("regret", regret)
    if steps is not None:
        check_count("steps", steps, 1)
    check_text("instruction", instruction)
    check_device(device)
    model = model_named(model)
    if preference is not None and (instruction or teacher or page):
        raise InputError("A saved preference is used as it is. Drop the instruction or teacher.")
    if sum(one is not None for one in (simulate, teacher, page)) > 1:
        raise InputError("Choose either a simulated person or a teacher.")

    display, folder = ProgressDisplay(quiet), RunFolder(Path(out))
    folder.check_usable()
    options = options_for(spec_of(env_id).id, options, preference)
    display.say(f"Preparing {env_id}{f' with {options}' if options else ''}...")
    env = make_single(env_id, options)
    given = None if preference is None else Maple.load(preference, env)
    if given is not None:
        check_scorable(given.task)
    held_out = dict(task_of(env).held_out)
    unseen = make_single(env_id, options | held_out) if held_out else env
    env, unseen = (with_added_concepts(each, given) for each in (env, unseen))
    task, recipe = task_of(env), agents.recipe_for(agent, env)
    envs, steps = make_batch(env, recipe.num_envs), steps or recipe.steps
    # Anything that cannot work should fail before a person is asked.
    check_spaces(agent, env.observation_space, env.action_space)
    if agent == "maskable-ppo" and not env.has_wrapper_attr("action_masks"):
        raise InputError(f"{env_id} has no action_masks, which {agent} needs. Choose ppo.")
    if rules:
        legend_for(env)
    unseen.reset(seed=seed)
    true = (
        None if simulate is None else named(weight_vector(simulate, task.concepts), task.concepts)
    )
    settings = {
        "environment": env_id,
        "options": task.options,
        "instruction": instruction,
        "method": method,
        "simulate": true,
        "preference": given and given.weights,
        "seed": int(seed),
    }
    training = {"agent": agent, "questions": int(questions), "regret": regret and float(regret)}

    with (
        folder.claimed(settings, training),
        running_on(device),
        closing(env),
        closing(envs),
        closing(unseen),
        ExitStack() as stack,
    ):
        learner = given or _begin(envs, instruction, method, model, seed, folder, display)
        learner.save(folder.preference)
        if folder.checkpoints.exists():
            display.say(f"Training has begun on {len(learner.answers)} answers, and carries on.")
        elif page is not None:
            lesson = stack.enter_context(page(learner, folder.preference))
            left = max(questions - len(learner.answers), 0)
            lesson.give(left, regret=regret, then="Finishing starts the training, in the terminal.")
        elif given is None:
            teacher = SimulatedTeacher(simulate, seed=seed) if simulate is not None else teacher
            _question(learner, teacher, questions, regret, folder, display)
        display.say(f"Learned: {_leading(learner.weights)}")

        with display.bar(f"Training {agent}", steps) as advance, one_thread():
            checkpoint = folder.checkpoints / agent
            curve = LearningCurve(steps, advance, checkpoint / "curve.json")
            trained = agents.make(agent, LearnedReward(envs, learner), seed=seed, device=device)
            agents.learn_or_resume(trained, steps, checkpoint, callback=curve)
        with atomic_write(folder.policy) as file:
            trained.save(file)  # type: ignore[arg-type]

        display.say("Evaluating...")
        evaluation = evaluate(trained, unseen, learner.weights, true, seed=seed)
        advice = distilled = None
        if supports(task, Adviser):
            display.say("Working out advice...")
            advice = task.advise(learner.weights, seed)
            write_text(folder.advice, advice.as_csv())
        if rules:
            display.say("Putting the agent into rules...")
            distilled = agents.distil(trained, env, learner, seed=seed)
            write_text(folder.rules, f"{distilled}\n")
        steps = trained.num_timesteps
        planner = next(iter(planner_names(task)), None)
        verdict = verdict_on(evaluation, learner.weights, planner, steps, recipe.steps)
        outcome = Outcome(
            learner, true, agent, steps, curve.points, evaluation, verdict, advice, distilled
        )
        write_text(folder.results, json.dumps(outcome.results, indent=1) + "\n")
        write_report(folder.report, outcome)
        folder.finish(agent)
    return outcome.results


def _begin(
    env: Any,
    instruction: str,
    method: str,
    model: LanguageModel,
    seed: int,
    folder: RunFolder,
    display: ProgressDisplay,
) -> Maple:
    if folder.preference.exists():
        learner = Maple.load(folder.preference, env, model=model)
        display.say(f"Carrying on from {len(learner.answers)} saved answers.")
    elif instruction.strip():
        display.say(f"Reading {instruction!r}...")
        learner = Maple(env, instruction, seed=seed, method=method, model=model)
        display.say(f"From the words alone: {_leading(learner.weights)}")
    else:
        learner = Maple(env, seed=seed, method=method, model=model)
    return learner


def _question(
    learner: Maple,
    teacher: Teacher | None,
    questions: int,
    regret: float | None,
    folder: RunFolder,
    display: ProgressDisplay,
) -> None:
    left = max(questions - len(learner.answers), 0)
    if teacher is None:  # a live bar would draw over the prompt
        learner.learn(
            TerminalTeacher(folder.question), left, regret=regret, save_to=folder.preference
        )
        folder.question.unlink(missing_ok=True)
        return
    with display.bar(f"Asking {left} questions", left) as advance:

        def counted(query: Query) -> Feedback | None:
            advance(1)
            return teacher(query)

        learner.learn(counted, left, regret=regret, save_to=folder.preference)


def _leading(weights: dict[str, float]) -> str:
    names = sorted(weights, key=lambda name: -abs(weights[name]))
    shown = ", ".join(f"{name} {weights[name]:.2f}" for name in names[:5])
    return f"{shown}, ..." if len(names) > 5 else shown
