"""In a teaching session, a person teaches a learner through a page."""

import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from maple_gym.core.capabilities import Mapped, Plannable, instructions_of, plans_quickly, supports
from maple_gym.core.errors import InputError, MapleError, MapleWarning
from maple_gym.core.system.files import PathLike
from maple_gym.core.trajectory import Start
from maple_gym.preferences.added import split_added
from maple_gym.preferences.feedback import CHOICES, Feedback, Query
from maple_gym.preferences.learner import Maple, NoQuestionsLeftError
from maple_gym.preferences.queries.pool import task_pool
from maple_gym.workflows.teaching.channel import Channel, Command
from maple_gym.workflows.teaching.views import Views, belief_view, training_command

Page = Callable[[Maple, Path], AbstractContextManager["TeachingSession"]]
READING = "Reading your words. The first time, the language model has to load…"
POLL_SECONDS = 0.5  # between looks for Ctrl-C, which Windows does not deliver to a wait


class TeachingSession:
    """A session is a teacher who is a person at a page. The learner works in the calling thread.

    Any answers at `path` are taken up, and every change is saved there before the page moves on.
    The page shows a command that trains on the preference, with `env_id` or else the task's id.
    """

    def __init__(self, learner: Maple, path: PathLike, env_id: str | None = None) -> None:
        self.learner, self.path, self.channel = learner, Path(path), Channel()
        if self.path.exists():
            learner.restore(self.path)
        self._views = Views(self.channel)
        self._undone: list[Query] = []  # to be asked again, the last first
        self._trip: Start | None = None
        self._is_finished = False
        task = learner.task
        self.channel.post(
            title=task.id,
            setting=instructions_of(task).setting,
            concepts=[concept.label for concept in task.concepts if not concept.constant],
            file=self.path.name,
            command=training_command(env_id or task.id, task, self.path),
        )

    def give(
        self, budget: int | None = None, *, regret: float | None = None, then: str = ""
    ) -> None:
        """Hold the whole conversation: ask for an instruction if there is none, then questions.

        It ends when the person finishes. After `budget` more answers, or at `regret`, they are
        shown the result first. `then` tells them what happens next.
        """
        learner = self.learner
        self.channel.post(then=then)
        most = sys.maxsize if budget is None else len(learner.answers) + budget
        if not (learner.instruction or learner.answers):
            self._ask_for_instruction()
        while not self._is_finished:
            self.channel.post(busy="Finding a question…")
            query = None
            if len(learner.answers) < most and (regret is None or learner.regret > regret):
                query = self._next_query(learner)
            if (feedback := self._ask(query, eager=True)) and query:
                self._tell(query, feedback)
        self._end()

    def __call__(self, query: Query) -> Feedback | None:
        """Return the person's answer for the caller to tell the learner, or None if they finish."""
        if feedback := self._ask(query, eager=False):
            self.channel.post(busy="Your answer is saved. Waiting for the next question…")
        else:
            self._end()
        return feedback

    def _end(self) -> None:
        self.learner.save(self.path)
        self.channel.post(stage="ended", busy="Finished.")

    def _ask_for_instruction(self) -> None:
        self.channel.open_turn(stage="instruction")
        self._next_query(self.learner)  # its trajectories are prepared while the person types
        while (command := self._receive()).act != "begin" or not self._try(self._apply, command):
            self.channel.open_turn()

    def _ask(self, query: Query | None, eager: bool) -> Feedback | None:
        """Return the answer to the `query` once it is on disk, or None if the person finishes.

        If `eager`, return None after any other change too, so that a new question can be chosen.
        """
        if not self.path.exists():
            self.learner.save(self.path)
        while not self._is_finished:
            shown = self._undone[-1] if self._undone else query
            question, belief = shown and self._views.question(shown), belief_view(self.learner)
            self.channel.open_turn(stage="questions", question=question, **belief)
            is_next = eager and shown and query and shown.identity == query.identity
            command = self._receive(self._work_ahead(shown if is_next else None))
            if command.act == "answer" and shown is not None:
                feedback = self._save_answer(shown, command)
                if feedback and not self._undone:
                    return feedback
                if feedback:
                    self._tell(self._undone.pop(), feedback)
            elif not self._try(self._apply, command):
                continue
            if eager and command.act != "trip":
                break
        return None

    def _receive(self, idle_work: Iterable[None] = ()) -> Command:
        """Wait for a command, and take one step of the `idle_work` at a time until it comes."""
        for _ in idle_work:
            if command := self.channel.receive(0):
                return command
        while (command := self.channel.receive(POLL_SECONDS)) is None:
            pass
        return command

    def _work_ahead(self, query: Query | None) -> Iterator[None]:
        """Draw the recommendation, and then the question that would follow each answer."""
        self._recommend(self._trip)
        yield
        self.channel.post(overview=self._views.overview(split_added(self.learner.task)[0]))
        for choice in CHOICES:
            supposed = query and self.learner.supposing(query, Feedback(choice))
            if supposed and (after := self._next_query(supposed)):
                yield
                self._views.question(after)
            yield

    def _next_query(self, learner: Maple) -> Query | None:
        """Return the next question, if any. With a slow planner it comes from the pool alone."""
        is_slow = supports(learner.task, Plannable) and not plans_quickly(learner.task)
        with suppress(NoQuestionsLeftError):
            return learner.ask(task_pool(learner.task).trajectories if is_slow else None)
        return None

    def _save_answer(self, query: Query, command: Command) -> Feedback | None:
        reasons = ("", command.text) if command.choice == "skip" else (command.text, "")
        try:
            feedback = Feedback(command.choice, *reasons, seconds=command.seconds)
            self.learner.supposing(query, feedback).save(self.path)
        except (InputError, OSError) as error:
            self.channel.post(notices=[f"That answer was not taken. {error}"])
            return None
        if feedback.explanation.strip():
            self.channel.post(busy=READING)
        return feedback

    def _tell(self, query: Query, feedback: Feedback) -> None:
        """Tell the learner a saved answer, and save what the model reads in its explanation."""
        save_to = self.path if feedback.explanation else None
        self._try(self.learner.tell, query, feedback, save_to=save_to)

    def _try(self, change: Callable[..., None], *args: object, **kwargs: object) -> bool:
        """Make the change, show the person any error or warning, and say whether it worked."""
        with warnings.catch_warnings(record=True) as told:
            warnings.simplefilter("always", MapleWarning)
            try:
                change(*args, **kwargs)
            except (MapleError, OSError) as error:
                self.channel.post(notices=[str(error)])
                return False
        self.channel.post(notices=[str(w.message) for w in told if w.category is MapleWarning])
        return True

    def _apply(self, command: Command) -> None:
        learner, text = self.learner, command.text.strip()
        if text and command.act in ("begin", "correct"):
            self.channel.post(busy=READING)
        match command.act:
            case "begin":
                learner.instruct(text)
            case "correct":
                learner.correct(text)
            case "withdraw":
                learner.withdraw(text)
            case "undo":
                query, _ = learner.undo()
                learner.save(self.path)
                with suppress(InputError):  # one from another map cannot be shown again
                    self._views.question(query)
                    self._undone.append(query)
            case "trip":
                task = split_added(learner.task)[0]
                trip = task.trip(*command.trip) if command.trip and supports(task, Mapped) else None
                self._recommend(trip)
                self._trip = trip
            case "finish":
                self._is_finished = True
        if command.act in ("begin", "correct", "withdraw"):
            learner.save(self.path)

    def _recommend(self, start: Start | None) -> None:
        view = self._views.recommendation(self.learner.recommend(start))
        self.channel.post(recommendation=view)
