"""A person teaching a learner through a page."""

import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from maple_gym.core.capabilities import Mapped, Plannable, plans_quickly, supports
from maple_gym.core.errors import InputError, MapleError, MapleWarning
from maple_gym.core.trajectory import Start
from maple_gym.preferences.added import parts
from maple_gym.preferences.feedback import CHOICES, Feedback, Query
from maple_gym.preferences.learner import Maple, NoQuestionsLeftError
from maple_gym.preferences.queries.pool import task_pool
from maple_gym.workflows.teaching.channel import Channel, Command
from maple_gym.workflows.teaching.views import Views, belief_of, training_command

Page = Callable[[Maple, Path], AbstractContextManager["TeachingSession"]]
READING = "Reading your words. The first time, the language model has to load…"
PATIENCE = 0.5  # seconds between looks for Ctrl-C, which Windows does not deliver to a wait


class TeachingSession:
    """A teacher who is a person at a page. All of the learner's work stays in the calling thread.

    Args:
        learner: The page shows its belief, and tells it of undone answers and of corrections.
        path: Where the preference is saved, before the page moves on from any change. What it
            holds already is taken up.
        env_id: For the command that trains on it, if that is not the task's id.
    """

    def __init__(
        self, learner: Maple, path: str | os.PathLike[str], env_id: str | None = None
    ) -> None:
        self.learner, self.path, self.board = learner, Path(path), Channel()
        if self.path.exists():
            learner.restore(self.path)
        self._views = Views(self.board)
        self._undone: list[Query] = []  # to be asked again, the last first
        self._trip: Start | None = None
        self._is_finished = False
        task = learner.task
        self.board.post(
            title=task.id,
            setting=task.instructions.setting,
            concepts=[concept.label for concept in task.concepts if not concept.constant],
            file=self.path.name,
            command=training_command(env_id or task.id, task, self.path),
        )

    def give(
        self, budget: int | None = None, *, regret: float | None = None, then: str = ""
    ) -> None:
        """The whole conversation: an instruction if there is none, and then questions.

        It ends when the person finishes. After `budget` more answers, or at `regret`, they are
        shown the result first. `then` tells them what happens next.
        """
        learner = self.learner
        self.board.post(then=then)
        most = sys.maxsize if budget is None else len(learner.answers) + budget
        if not (learner.instruction or learner.answers):
            self._introduce()
        while not self._is_finished:
            self.board.post(busy="Finding a question…")
            query = None
            if len(learner.answers) < most and (regret is None or learner.regret > regret):
                query = self._next(learner)
            if (feedback := self._converse(query, eager=True)) and query:
                self._tell(query, feedback)
        self._end()

    def __call__(self, query: Query) -> Feedback | None:
        """Wait for the answer, which the caller then tells the learner. None means enough."""
        if feedback := self._converse(query, eager=False):
            self.board.post(busy="Your answer is saved. Waiting for the next question…")
        else:
            self._end()
        return feedback

    def _end(self) -> None:
        self.learner.save(self.path)
        self.board.post(stage="ended", busy="Finished.")

    def _introduce(self) -> None:
        self.board.open_turn(stage="instruction")
        self._next(self.learner)  # its trajectories are prepared while the person types
        while (command := self._command(iter(()))).act != "begin" or not self._obey(command):
            self.board.open_turn()

    def _converse(self, query: Query | None, eager: bool) -> Feedback | None:
        """Until the `query` is answered and on disk, or the person finishes.

        An `eager` caller is also returned to after any other change, to choose another question.
        """
        if not self.path.exists():
            self.learner.save(self.path)
        while not self._is_finished:
            shown = self._undone[-1] if self._undone else query
            question = shown and self._views.question(shown)
            self.board.open_turn(stage="questions", question=question, **belief_of(self.learner))
            is_next = eager and shown and query and shown.identity == query.identity
            command = self._command(self._chores(shown if is_next else None))
            if command.act == "answer" and shown is not None:
                feedback = self._saved(shown, command)
                if feedback and not self._undone:
                    return feedback
                if feedback:
                    self._tell(self._undone.pop(), feedback)
            elif not self._obey(command):
                continue
            if eager and command.act != "trip":
                break
        return None

    def _command(self, chores: Iterator[None]) -> Command:
        """The chores are done one at a time, for as long as the person does nothing."""
        for _ in chores:
            if command := self.board.receive(0):
                return command
        while (command := self.board.receive(PATIENCE)) is None:
            pass
        return command

    def _chores(self, query: Query | None) -> Iterator[None]:
        """The recommendation, and the pictures of the question that would follow each answer."""
        self._recommend(self._trip)
        yield
        self.board.post(overview=self._views.overview(parts(self.learner.task)[0]))
        for choice in CHOICES:
            if query and (after := self._next(self.learner.supposing(query, Feedback(choice)))):
                yield
                self._views.question(after)
            yield

    def _next(self, learner: Maple) -> Query | None:
        """Where new plans take long, it keeps to the trajectories that were prepared."""
        is_slow = supports(learner.task, Plannable) and not plans_quickly(learner.task)
        with suppress(NoQuestionsLeftError):
            return learner.ask(task_pool(learner.task).trajectories if is_slow else None)
        return None

    def _saved(self, query: Query, command: Command) -> Feedback | None:
        reasons = ("", command.text) if command.choice == "skip" else (command.text, "")
        try:
            feedback = Feedback(command.choice, *reasons, seconds=command.seconds)
            self.learner.supposing(query, feedback).save(self.path)
        except (InputError, OSError) as error:
            self.board.post(notices=[f"That answer was not taken. {error}"])
            return None
        if feedback.explanation.strip():
            self.board.post(busy=READING)
        return feedback

    def _tell(self, query: Query, feedback: Feedback) -> None:
        """The answer is on disk already, but not what the model reads in its explanation."""
        save_to = self.path if feedback.explanation else None
        self._try(lambda: self.learner.tell(query, feedback, save_to=save_to))

    def _obey(self, command: Command) -> bool:
        return self._try(lambda: self._apply(command))

    def _try(self, change: Callable[[], None]) -> bool:
        """Whether it worked. What goes wrong, and any warning, is told to the person."""
        with warnings.catch_warnings(record=True) as told:
            warnings.simplefilter("always", MapleWarning)
            try:
                change()
            except (MapleError, OSError) as error:
                self.board.post(notices=[str(error)])
                return False
        notes = [str(one.message) for one in told if one.category is MapleWarning]
        self.board.post(notices=notes)
        return True

    def _apply(self, command: Command) -> None:
        learner, text = self.learner, command.text.strip()
        if text and command.act in ("begin", "correct"):
            self.board.post(busy=READING)
        match command.act:
            case "begin":
                learner.instruct(text, save_to=self.path)
            case "correct":
                learner.correct(text, save_to=self.path)
            case "withdraw":
                learner.withdraw(text, save_to=self.path)
            case "undo":
                query, _ = learner.undo(save_to=self.path)
                with suppress(InputError):  # one from another map cannot be shown again
                    self._views.question(query)
                    self._undone.append(query)
            case "trip":
                task = parts(learner.task)[0]
                trip = task.trip(*command.trip) if command.trip and supports(task, Mapped) else None
                self._recommend(trip)
                self._trip = trip
            case "finish":
                self._is_finished = True

    def _recommend(self, start: Start | None) -> None:
        view = self._views.recommendation(self.learner.recommend(start))
        self.board.post(recommendation=view)
