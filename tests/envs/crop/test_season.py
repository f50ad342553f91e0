"""Actions, concepts, plans and words."""

import csv
from datetime import date

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from maple_gym import InputError, MapleWarning, rollout, task_of
from maple_gym.envs.crop import field
from maple_gym.workflows.train import train
from maple_gym.wrappers import GymDSSATReward
from tests import farms
from tests.farms import ID, experiment, plain_run, play, rows_of

WET = {"season": 24}


@pytest.fixture(scope="module")
def crop():
    with gym.make(ID) as env:
        yield env


@pytest.fixture(scope="module")
def whole():
    with gym.make(ID, mode="all", choose_planting=True) as env:
        yield env


def dosed(env, start=WET, **doses):
    """A trajectory with these doses, each by day."""
    days = iter(range(999))

    def policy(_):
        day = next(days)
        return env.unwrapped.action(**{name: by_day.get(day, 0) for name, by_day in doses.items()})

    return rollout(env, policy, start)


@given(st.integers(0, 200), st.integers(0, 500), st.booleans())
def test_any_amount_survives_the_action_space(whole, anfer, tenths, plant):
    action = whole.unwrapped.action(anfer, tenths / 10, plant)
    assert action in whole.action_space
    assert whole.unwrapped.order(action) == (anfer, tenths / 10, plant)


def test_nothing_is_easy_to_do_and_chance_does_little(whole):
    order, rng = whole.unwrapped.order, np.random.default_rng(0)
    assert order(np.zeros(5)) == order(-np.ones(5)) == (0, 0, False)
    for untrained in (rng.normal(size=(2000, 5)).clip(-1, 1), rng.uniform(-1, 1, (2000, 5))):
        anfer, amir, _ = np.transpose([order(action) for action in untrained])
        assert (anfer.mean() < 25, amir.mean() < 7, np.mean(anfer == 0) > 0.65) == (True,) * 3


@pytest.mark.parametrize(
    "amounts", [{"anfer": 201}, {"anfer": -1}, {"anfer": np.nan}, {"amir": 5}, {"plant": True}]
)
def test_an_amount_out_of_range_or_not_the_agents_is_refused(crop, amounts):
    with pytest.raises(InputError, match=next(iter(amounts))):
        crop.unwrapped.action(**amounts)


def test_planting_waits_for_the_window_and_happens_on_its_last_day_anyway(whole):
    for plant, yrdoy in ((True, 1982050), (False, 1982064)):
        infos = play(whole, 11, lambda state, plant=plant: whole.unwrapped.action(plant=plant))
        assert next(i["state"]["yrdoy"] for i in infos if i["state"]["dap"] == 1) == yrdoy + 1


def test_a_weekly_step_is_seven_daily_ones(crop):
    weekly = gym.make(ID, days_per_step=7)
    weeks, days = dosed(weekly, anfer={9: 70}), dosed(crop, anfer={63: 70})
    assert len(weeks.actions) == -(-len(days.actions) // 7)
    np.testing.assert_allclose(weeks.concepts, days.concepts, atol=1e-5)


def test_the_concepts_are_the_indicators_and_efficiency_is_against_the_same_water(whole, tmp_path):
    def plain(fertilizer):
        changes = [
            (
                rows_of("FE001"),
                f" 1 82090 FE001 AP001    10 {fertilizer:5}     0     0     0     0   -99\n",
            ),
            (rows_of("IR001"), " 1 82130 IR001    40\n"),
            (" 2150", "   24"),
            (" 1 82057", " 1 82064"),
            ("MA              A", "MA              R"),
        ]
        return plain_run(experiment(tmp_path / str(fertilizer), *changes, measured=False))

    fed, unfed = plain(80), plain(0)
    grain, bare = (run("PlantGro.OUT")["GWAD"][-1] for run in (fed, unfed))
    expected = {
        "grain_yield": grain,
        "grain_protein": grain * fed("PlantN.OUT")["GN%D"][-1] / 100 * 6.25,
        "low_fertilizer": 80,
        "few_applications": 1,
        "nitrogen_efficiency": (grain - bare) / 80,
        "low_leaching": fed("SoilNi.OUT")["NLCC"][-1],
        "low_irrigation": 40,
    }
    assert dosed(whole, anfer={60: 80}, amir={100: 40}).amounts == pytest.approx(expected, rel=5e-3)
    assert dosed(whole, amir={100: 40}).amounts["nitrogen_efficiency"] == 0


def test_neither_a_tiny_dose_nor_a_poor_crop_pays(crop):
    dry = {"season": 5}
    tiny, fair = (dosed(crop, {"season": 11}, anfer={60: dose}) for dose in (3, 50))
    poor, good = (dosed(crop, start, anfer={60: 50}) for start in (dry, WET))
    ratio = [list(t.replay(crop))[-1][1]["indicators"] for t in (tiny, fair, poor, good)]
    assert ratio[0]["efficiency"] > ratio[1]["efficiency"]
    assert tiny.amounts["nitrogen_efficiency"] < fair.amounts["nitrogen_efficiency"] / 5
    assert ratio[2]["pcngrn"] > ratio[3]["pcngrn"]
    assert poor.amounts["grain_protein"] < good.amounts["grain_protein"]


def test_the_unfertilized_twin_is_run_once_a_season(crop, monkeypatch):
    runs, real = [], field.PlainRun
    monkeypatch.setattr(field, "PlainRun", lambda *given: runs.append(given) or real(*given))
    for dose in (30, 60):
        dosed(crop, {"season": 4321}, anfer={60: dose})
    assert len(runs) == 1


def test_gym_dssats_rewards_add_up_to_uptake_and_growth_less_their_prices():
    for mode in ("fertilization", "irrigation", "all"):
        env = GymDSSATReward(gym.make(ID, mode=mode))
        envs = GymDSSATReward(gym.make_vec(ID, 1, mode=mode))
        env.reset(options=WET), envs.reset(options=WET)
        total, over = 0, False
        while not over:
            _, reward, over, _, info = env.step(action := env.unwrapped.expert_action())
            assert envs.step([action])[1] == [reward]
            total += reward
        parts = {"fertilization": info["state"]["wtnup"] - 0.5 * 116}
        parts["irrigation"] = info["state"]["topwt"] - 15 * 264
        assert total == pytest.approx(parts.get(mode, sum(parts.values())))
        assert envs.step([action])[1] == [0]
    with pytest.raises(InputError, match="not HomeGrid-v0"):
        GymDSSATReward(gym.make("HomeGrid-v0"))


def test_plans_follow_the_preference_and_beat_the_baselines(crop):
    task = task_of(crop)
    rivals, nitrogen = task.baselines(WET), []
    for weights in (
        {"grain_yield": 8, "low_fertilizer": 1},
        {"grain_yield": 1, "low_fertilizer": 2},
    ):
        plan = task.plan(weights, WET)
        assert plan.utility(weights) > max(one.utility(weights) for one in rivals.values())
        nitrogen.append(plan.amounts["low_fertilizer"])
    assert nitrogen[0] > nitrogen[1] + 20 > 20
    assert not task.plan({"low_fertilizer": 1}, WET).actions.any()


def test_plans_and_baselines_from_the_middle_of_a_weekly_season_replay_exactly():
    env = gym.make(ID, mode="all", choose_planting=True, days_per_step=7)
    task = task_of(env)
    env.reset(options=WET)
    for _ in range(2):
        env.step(env.unwrapped.action(anfer=20, amir=7.5))
    start = task.current_start()
    assert start == WET | {"day": 14, "anfer": [[0, 20], [7, 20]], "amir": [[0, 7.5], [7, 7.5]]}
    expert = task.baselines(start)["expert"]
    played = rollout(env, lambda _: env.unwrapped.expert_action(), start)
    np.testing.assert_array_equal(expert.actions, played.actions)
    alternatives = task.alternatives(start, np.random.default_rng(0))
    assert len(alternatives) >= 4
    for one in (expert, *alternatives):
        np.testing.assert_allclose(one.step_concepts.sum(axis=0), one.concepts, atol=1e-5)


@pytest.mark.usefixtures("few_seasons")
def test_a_runs_advice_is_a_calendar_that_gives_the_reported_outcomes(tmp_path):
    options = {"experiment": experiment(tmp_path / "trial"), "mode": "all", "choose_planting": True}
    weights = {"grain_yield": 4, "low_irrigation": 1}
    (tmp_path / "trial" / "UFGA.CLI").unlink()  # which leaves it only its own season
    results = train(
        ID, tmp_path / "run", options=options | {"days_per_step": 7}, simulate=weights, steps=1
    )
    assert list(results["evaluation"]) == [
        "agent",
        "hindsight",
        "expert",
        "null",
        "hindsight, true",
    ]
    assert "no others to try" in (tmp_path / "run" / "report.html").read_text(encoding="utf-8")
    with (tmp_path / "run" / "advice.csv").open() as file:
        rows = {int(f"{date.fromisoformat(row['date']):%Y%j}"): row for row in csv.DictReader(file)}
    env = gym.make(ID, **options)

    def follow(state):
        row = rows.get(state["yrdoy"], {})
        amounts = (float(row.get(column, 0)) for column in ("nitrogen_kg_ha", "water_mm"))
        return env.unwrapped.action(*amounts, row.get("plant") == "yes")

    grain = play(env, policy=follow)[-1]["indicators"]["grnwt"]
    assert results["advice"]["ranges"]["advice"]["grain, kg/ha"] == pytest.approx(
        [grain] * 3, abs=0.5
    )
    assert grain > results["evaluation"]["null"]["grain kg/ha"]


def test_a_season_in_words_and_as_a_picture(crop):
    task = task_of(crop)
    one = dosed(crop, anfer={60: 50, 90: 25})
    words = task.describe(one)
    assert "twice, with 75 kg N/ha in all (50 on 31 March, 25 on 30 April)" in words
    assert f"{one.amounts['grain_yield']:,.0f} kg/ha of grain" in words
    failed = task.baselines({"season": farms.NEVER_PLANTED})["expert"]
    assert task.describe(failed).startswith("No day was fit for planting")
    assert task.draw([one, failed], ["$x^$", "failed"]).shape == (720, 900, 3)

    env = gym.make(ID, render_mode="rgb_array")
    env.reset(options=WET)
    first = env.render()
    env.step(env.unwrapped.action(anfer=50))
    assert (env.render() != first).any()


@pytest.mark.parametrize(
    "start",
    [
        {"season": 0},
        {"day": 3},
        WET | {"anfer": [[0, 5]]},
        WET | {"day": 9, "amir": [[0, 5]]},
        WET | {"day": 400},
    ],
)
def test_a_start_that_cannot_be_is_refused(crop, start):
    with pytest.raises(InputError):
        crop.reset(options=start)


def test_cached_alternatives_are_the_same_and_leave_the_generator_alike(empty_cache, monkeypatch):
    task, found = task_of(gym.make(ID, days_per_step=7)), []
    for _ in range(2):
        rng = np.random.default_rng(0)
        plans = task.alternatives({"season": 1}, rng)
        found.append(([(one.fingerprint, one.concepts.tolist()) for one in plans], rng.random()))
        monkeypatch.setattr("maple_gym.envs.crop.task.Planner", None)
    assert found[0] == found[1]


@pytest.mark.usefixtures("few_seasons")
def test_a_climate_that_dssat_refuses_leaves_advice_for_the_one_season(tmp_path):
    filex = experiment(tmp_path)
    (tmp_path / "UFGA.CLI").write_text("*CLIMATE: nowhere\n")
    with pytest.warns(MapleWarning, match="own season alone. DSSAT"):
        advice = task_of(gym.make(ID, experiment=filex)).advise({"grain_yield": 1})
    assert "1 season of measured weather" in advice.basis
