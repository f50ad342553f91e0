"""A user's own experiment, soil and cultivar."""

import gymnasium as gym
import pytest

from maple_gym import InputError, MapleWarning
from maple_gym.envs.crop.inputs import gainesville
from tests import farms
from tests.farms import ID, experiment, harvest, plain_run, play, rows_of

FIRST = " 1 1 0 0 Gainesville                1  1  0  1  1  1  1  0  0  0  0  0  1\n"
SECOND = " 2 1 0 0 Dry, with urea             1  1  0  1  1  0  2  0  0  0  0  0  1\n"
UREA = " 2 82060 FE005 AP002     5    80     0     0     0     0   -99\n"
TWO = [(FIRST, FIRST + SECOND), (rows_of("FE001"), rows_of("FE001") + UREA)]


def grain(filex, treatment=1):
    return pytest.approx(plain_run(filex, treatment)("PlantGro.OUT")["GWAD"][-1], abs=0.5)


def test_the_user_chooses_a_treatment_and_is_told_what_the_agent_replaces(tmp_path):
    filex = experiment(tmp_path, *TWO)
    for wrong in (None, 3):
        with pytest.raises(InputError, match=r"1 \(Gainesville\); 2 \(Dry, with urea\)"):
            gym.make(ID, experiment=filex, treatment=wrong)
    with pytest.warns(MapleWarning, match=r"treatment 2 .* \(80 kg N/ha on 82060\); no irrigation"):
        env = gym.make(ID, experiment=filex, treatment="dry, with urea", mode="all")
    infos = play(env, policy=lambda state: env.unwrapped.action(80 * (state["yrdoy"] == 1982060)))
    assert infos[-1]["indicators"]["grnwt"] == grain(filex, 2)


@pytest.mark.parametrize("engine", ["pause", "replay"])
def test_what_is_not_the_agents_stays_as_the_file_has_it(engine, tmp_path):
    """Here a water table among the irrigation rows, the fertilizer, and a late harvest."""
    filex = experiment(
        tmp_path,
        (rows_of("IR001"), " 1 82040 IR007    90\n 1 82100 IR001    20\n"),
        ("MA              A", "MA              R"),
        ("0  0  0  0  0  1\n", "0  0  0  0  1  1\n"),
        ("N     M\n@N OUTPUTS", "N     R\n@N OUTPUTS"),
        (
            "*SIMULATION",
            "*HARVEST\n@H HDATE\n 1 82210 GS000   -99   -99   100     0\n\n*SIMULATION",
        ),
    )
    env = gym.make(ID, experiment=filex, mode="irrigation", engine=engine)
    infos = play(env, policy=lambda state: env.unwrapped.action(amir=20 * (state["day"] == 70)))
    last, columns = infos[-1]["state"], plain_run(filex)
    assert (last["grnwt"], last["cumsumfert"], last["yrdoy"]) == (grain(filex), 116, 1982211)
    assert last["wtdep"] == pytest.approx(columns("SoilWat.OUT")["DTWT"][-1], abs=0.5)
    assert last["istage"] == 10


def test_a_file_saved_on_windows_with_other_names_gives_the_same(tmp_path):
    filex = experiment(tmp_path / "clean")
    (folder := tmp_path / ("ü " + "long " * 30)).mkdir()
    for path in filex.parent.iterdir():
        saved = b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b"\x1a"
        (folder / path.name.lower().replace("mine8201", "my trial")).write_bytes(saved)
    assert harvest(experiment=folder / "my trial.mzx") == harvest(experiment=filex)


def test_another_soil_and_cultivar_are_those_that_dssat_runs(tmp_path):
    loam = gainesville.SOIL.replace("IBMZ910014", "MYLOAM0001").replace(
        " 0.086  0.23", "  0.16  0.35"
    )
    (tmp_path / "loam.sol").write_text(loam)
    own = "*MAIZE CULTIVAR COEFFICIENTS\n@VAR#\n"
    own += "MY0001 Quick                . IB0001 200.0 0.300 700.0 800.0  8.50 38.90\n"
    (tmp_path / "quick.cul").write_text(own)
    filex = experiment(
        tmp_path / "plain",
        ("IBMZ910014", "MYLOAM0001"),
        ("IB0035", "MY0001"),
        (" 1  1  0  1  1", " 1  1  0  0  1"),
        (rows_of("FE001"), " 1 82070 FE001 AP001    10    90     0     0     0     0   -99\n"),
    )
    (filex.parent / "SOIL.SOL").write_text("*SOILS\n\n" + loam)
    (filex.parent / "MZCER048.CUL").write_text(own)
    files = {"soil": tmp_path / "loam.sol", "cultivar": tmp_path / "quick.cul"}
    with pytest.warns(MapleWarning, match="MYLOAM0001 starts from DSSAT's defaults"):
        named = gym.make(ID, weather=filex.parent / "UFGA8201.WTH", **files)
    for env in (named, gym.make(ID, experiment=filex)):
        infos = play(env, policy=lambda state: named.unwrapped.action(90 * (state["day"] == 40)))
        assert infos[-1]["indicators"]["grnwt"] == grain(filex)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ((" 1 MZ IB0035", " 1 SB IB0001"), r"grows soybean \(SB\).*maize"),
        (("MZCER\n", "MZIXM\n"), "MZIXM.*MZCER"),
        (("OP              Y     Y", "OP              Y     N"), "NITRO to Y"),
        (("IB0035", "XX9999"), "no cultivar XX9999. Set cultivar_id"),
        (("IBMZ910014", "IBMZ000000"), "no soil IBMZ000000.*IBMZ910014"),
        (("UFGA      ", "ELSE      "), r"ELSE8201\.WTH is not beside"),
        (("S 82030", "S 82x30"), "SDATE.*82X30"),
        (("*TREATMENTS", "*NOTES"), "not a DSSAT experiment"),
        (("*SIMULATION", "*NOTES"), r"no row with .*\*SIMUL"),
        ((FIRST, FIRST * 2), "rotation"),
    ],
)
def test_an_experiment_that_cannot_be_used_is_refused_by_its_cause(change, message, tmp_path):
    with pytest.raises(InputError, match=message):
        gym.make(ID, experiment=experiment(tmp_path, change))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mode": "fertilisation"}, "Did you mean 'fertilization'"),
        ({"engine": "fast"}, "Unknown engine"),
        ({"days_per_step": 0}, "days_per_step"),
        ({"treatment": 2}, "Name one as experiment"),
        ({"choose_planting": (10, 60)}, "after the start .* on day 30"),
        ({"choose_planting": "early"}, "first and last day"),
        ({"soil": "absent.SOL"}, "absent.SOL.* does not exist"),
        ({"cultivar": farms.DATA / "Genotype" / "SBGRO048.CUL"}, "not a CERES-Maize.*SOYBEAN"),
        ({"latitude": 120}, "latitude"),
        ({"executable": "no-such-dssat"}, "no-such-dssat"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(InputError, match=message):
        gym.make(ID, **options)
