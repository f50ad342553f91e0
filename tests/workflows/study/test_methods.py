import gymnasium as gym
import pytest

from maple_gym import task_of
from maple_gym.agents import AGENTS
from maple_gym.workflows.study.runs import Outcome

pytestmark = pytest.mark.usefixtures("no_figures")
BAYESIAN = ["b-rex", "active-b-rex", "published", "published-no-oracle", "default", "eus", "dps"]


def means(results, metric):
    return {
        (cell.method, cell.questions): cell.statistics[metric].mean
        for section in results.sections
        for cell in section.cells
    }


@pytest.mark.parametrize("method", [*BAYESIAN, "demonstrations", "marks", "corrections"])
def test_a_bayesian_method_learns(desk, method):
    people = "[{weights = {safety = 2, scenic = 1}}, {weights = {autopilot_friendly = 1}}]"
    town = f'[{{use = "OSMRouting-v0", people = {people}}}]'
    results = desk.write(f'["{method}"]', environments=town, questions=[0, 20]).run()
    assert [row["asked"] for row in results.rows] == [0, 20, 0, 20]
    before, after = means(results, "cost_difference").values()
    assert after < before / 2


def test_language_alone_asks_nothing_and_never_sees_the_person_as_an_example(desk, keywords):
    read, shown = keywords.read, []
    keywords.read = lambda texts, context, _: shown.append(context.examples) or read(texts, context)
    house = '[{use = "HomeGrid-v0", people = "tune"}]'
    results = desk.write('["language"]', environments=house, words='"clear"', seeds=1).run()
    known = task_of(gym.make("HomeGrid-v0")).instructions
    left_out = {one.text for one in known.examples} - {one.text for one in shown[0]}
    assert left_out == {known.tune[0].clear, known.tune[0].natural}
    assert (results.rows[0]["asked"], results.rows[0]["answered"]) == (0, None)


def test_a_model_that_fails_on_an_explanation_fails_the_run(desk, keywords):
    keywords.available = False
    silent = '[{use = "HomeGrid-v0", people = [{weights = {avoid_walls = 1}}]}]'
    desk.write('["default"]', environments=silent, teachers='"paper"', words='"clear"', seeds=1)
    assert desk.run().failed == 1


def test_every_method_meets_the_same_person_and_a_skip_costs_a_question(desk):
    teachers = '[{use = "paper", error_rate = 0.3}, "hidden-taste"]'
    results = desk.write('["mine:first", "mine:second"]', teachers=teachers, questions=40).run()
    first, second = (
        [row | {"method": ""} for row in results.rows if row["method"] == name]
        for name in ("first", "second")
    )
    assert first == second
    assert (first[0]["asked"], 0.2 < first[0]["answered"] < 0.8) == (40, True)


def test_the_metrics_of_the_true_weights_and_of_a_policy_that_stands_still(desk):
    desk.add(
        "def knows(trial):\n    return Estimate(trial.true_reward.weights)\n"
        "def idles(trial):\n    return Estimate(policy=lambda seen: 5)"
    )
    desk.write('["mine:knows", "mine:idles"]', teachers='["oracle", "hidden-taste"]', seeds=1)
    knows, idles, partly, _ = desk.run().rows
    names = ("accuracy", "cosine_distance", "cost_difference", "success_rate")
    assert [knows[name] for name in names] == [1, 0, 0, 1]
    assert (idles["accuracy"], idles["success_rate"], idles["policy"]) == (None, 0, "agent")
    assert idles["cost_difference"] == pytest.approx(knows["true_return"] - idles["true_return"])
    assert (partly["accuracy"] < 0.9, partly["cost_difference"] > 0) == (True, True)


@pytest.mark.parametrize("pairs", ["same-start", "unrelated"])
def test_questions_share_a_start_unless_the_study_says_otherwise(desk, pairs, monkeypatch):
    for name in ("CLONING_UPDATES", "DPO_UPDATES"):
        monkeypatch.setattr(f"maple_gym.agents.direct.offline.{name}", 1)
    desk.write('["b-rex", "dpo"]', pairs=f'"{pairs}"', seeds=1).run()
    for file in (desk.out / "runs").iterdir():
        shown = [
            one.trajectories for one in Outcome.model_validate_json(file.read_text()).exchanges
        ]
        assert [one.start == other.start for one, other in shown] == [pairs == "same-start"] * 3


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("first(trial); trial.ask(trial.pool[0])", "more than its budget of 3"),
        ("return [1, 2]", "it gave [1, 2], not an Estimate"),
        ("return Estimate()", "The Estimate is empty"),
        ("return Estimate(utility=lambda one: np.nan)", "one finite number"),
        ("raise SystemExit(0)", "SystemExit"),
    ],
)
def test_a_method_that_breaks_the_protocol_is_told_how(desk, body, message):
    desk.add(f"def wrong(trial):\n    {body}")
    assert desk.write('["mine:wrong"]', seeds=1).run().failed == 1
    assert message in (desk.out / "runs.csv").read_text()


# Each step, the sign of the observation says which action pleases. Chance gets half.
SIGNS = """
import gymnasium as gym
from maple_gym import Concept
from maple_gym.wrappers import WithConcepts


class Signs(gym.Env):
    observation_space, action_space = gym.spaces.Box(-1, 1, (1,)), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.step(0)[0], {}

    def step(self, action):
        return self.np_random.choice([-1, 1], 1).astype(np.float32), 0.0, False, False, {}


def signs():
    right = {Concept("right", "It is right."): lambda s: (s.observation[0] > 0) == s.action}
    env = gym.wrappers.TimeLimit(Signs(), 6)
    return WithConcepts(env, right, success=lambda s: bool((s.observation[0] > 0) == s.action))


gym.register("Signs-v0", signs)
"""
PPO = "steps = 5000, settings = {n_steps = 32, batch_size = 128, gamma = 0.5}"
SAC = "steps = 1500, segment = 6, rounds = 4, settings = {learning_starts = 200, batch_size = 32}"


@pytest.mark.parametrize(
    "method",
    [
        f'use = "christiano", segment = 4, rounds = 4, {PPO}',
        f'use = "t-rex", {PPO}',
        f'use = "pebble", {SAC}',
        f'use = "qpa", {SAC}',
        'use = "dpo"',
        'use = "cloning"',
        'use = "ceiling", steps = 16000',
        'use = "b-rex", agent = "ppo", steps = 16000',
    ],
    ids=lambda table: table.split('"')[1],
)
def test_a_method_trains_a_policy_on_a_users_environment(desk, method):
    desk.add(SIGNS)
    desk.write(f"[{{{method}}}]", environments='"mine:Signs-v0"', seeds=1, questions=40)
    (row,) = desk.run().rows
    assert (row["status"], row["policy"], row["success_rate"]) == ("ok", "agent", 1)
    assert (row["asked"] > 20) != ("ceiling" in method)  # a settled agent leaves few to ask
    assert row["accuracy"] is None or row["accuracy"] > 0.75


def test_a_study_takes_every_agents_name(desk, no_figures):
    desk.write('[{use = "b-rex", agent = "maskable-ppo", steps = 1}]', seeds=1)
    assert [(row["status"], row["policy"]) for row in desk.run().rows] == [("ok", "agent")]


def test_a_study_imports_the_module_that_registers_an_agent(desk, no_figures, monkeypatch):
    monkeypatch.setitem(AGENTS, "mine", None)  # so that it is removed afterwards
    desk.add("from maple_gym.agents import AGENTS\nAGENTS['mine'] = AGENTS['ppo']")
    desk.write('[{use = "ceiling", agent = "mine:mine", steps = 1}]', seeds=1)
    assert [row["status"] for row in desk.run().rows] == ["ok"]
