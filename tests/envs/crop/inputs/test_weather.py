"""Measured weather, in DSSAT's files and in spreadsheets."""

from datetime import date

import gymnasium as gym
import pytest

from maple_gym import InputError, MapleWarning, task_of
from maple_gym.envs.crop.engines.choice import ENGINES
from maple_gym.envs.crop.engines.installation import find_installation
from maple_gym.envs.crop.farm import Farm
from maple_gym.envs.crop.field import Field, grow
from maple_gym.envs.crop.inputs.record import Record
from maple_gym.envs.crop.inputs.site import site_for
from maple_gym.envs.crop.inputs.spreadsheet import read_csv
from maple_gym.envs.crop.inputs.wth import read_wth
from maple_gym.envs.crop.options import Options
from maple_gym.envs.crop.schedule import Schedule
from tests.farms import ID, csv, harvest, play, weather, wth

ROWS = weather(days=40)
CLEAN = csv(ROWS)
NAMES = ("SRAD", "TMAX", "TMIN", "RAIN")
EXPECTED = {day: dict(zip(NAMES, figures, strict=True)) for day, *figures in ROWS}
FORMS = {
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n") + "\r\n,,,,\r\n",
    "german": csv(ROWS, dates="%d/%m/%Y").replace(",", ";").replace(".", ",").replace("/", "."),
    "american": csv(ROWS, dates="%m/%d/%y"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "  "),
    "titled": "My farm, 1982\n\n" + CLEAN.replace("\n", "\n\n") + "\nTotal,1,2,3,4",
    "units": csv(ROWS, "Date,Solar radiation (MJ/m²),TMax [°C],tmin_c, Rainfall (mm)"),
    "times": csv(ROWS, dates="%Y-%m-%dT00:00:00Z"),
    "months": csv(ROWS, dates="%d-%b-%Y"),
    "dssat": csv(ROWS, dates="%y%j"),
    "compact": csv(ROWS, dates="%Y%m%d"),
    "serial": csv([(day.toordinal() - 693594, *rest) for day, *rest in ROWS], dates="d"),
    "backwards": csv(ROWS[::-1]),
    "power": "-BEGIN HEADER-\n-END HEADER-\n"
    + csv(ROWS, "YEAR,DOY,ALLSKY_SFC_SW_DWN,T2M_MAX,T2M_MIN,PRECTOTCORR", "%Y,%j"),
    "footer": csv(ROWS, "year,doy,srad,tmax,tmin,rain", "%Y,%j") + "\nDownloaded in 2026",
    "wrapped": csv(ROWS, "note,date,srad,tmax,tmin,rain", '"two\nlines",%Y-%m-%d'),
    "parts": csv(ROWS, "note,year,month,day,srad,tmax,tmin,rain", '"a, b",%Y,%m,%d'),
}


def days_in(path, text, read=read_csv):
    path.write_bytes(text.encode())
    read(path, record := Record(path.name))
    return record.days


@pytest.mark.parametrize("form", FORMS)
def test_a_csv_as_people_save_it_gives_the_same_days(form, tmp_path):
    assert days_in(tmp_path / "w.csv", FORMS[form]) == EXPECTED


def test_a_wth_may_have_flags_comments_and_empty_columns(tmp_path):
    text = wth(ROWS).replace("RAIN\n", "RAIN  DEWP   PAR\n! checked\n")
    first = f"82001{ROWS[0][1]:6.1f}"
    assert days_in(tmp_path / "w.WTH", text.replace(first + " ", first + "N"), read_wth) == EXPECTED


def test_dssat_is_given_the_measured_days_whatever_the_file(tmp_path):
    rows = weather(date(2020, 1, 1))
    (tmp_path / "w.csv").write_text(csv(rows))
    (tmp_path / "w.WTH").write_text(wth(rows))
    with pytest.warns(MapleWarning, match="at latitude 29.63"):
        infos = play(gym.make(ID, weather=tmp_path / "w.csv"))
    for info, (_, *figures) in zip(infos[1:], rows[29:], strict=False):
        assert [info["state"][name.lower()] for name in NAMES] == pytest.approx(figures, abs=1e-4)
    assert infos[-1]["indicators"] == harvest(weather=tmp_path / "w.WTH")
    assert infos[-1]["indicators"] != harvest(weather=tmp_path / "w.csv", latitude=48)


def test_each_whole_year_is_a_season_and_every_fifth_is_held_out(tmp_path):
    for year in range(1996, 2003):
        rows = [row for row in weather(date(1996, 3, 1), 2250) if row[0].year == year]
        (tmp_path / f"{year}.WTH").write_text(wth(rows))
    with pytest.warns(MapleWarning, match="season of (1996|2002).* left out") as told:
        env = gym.make(ID, weather=tmp_path)
    assert len(told) == 2
    task = task_of(env)
    assert {task.random_start(env.np_random)["season"] for _ in range(99)} == {
        1997,
        1998,
        1999,
        2000,
    }
    test = task_of(gym.make(ID, weather=tmp_path, **task.held_out))
    assert test.random_start(env.np_random) == {"season": 2001}
    assert test.concepts == task.concepts


YEAR = weather()


def changed(day, **figures):
    row = dict(zip(("day", "srad", "tmax", "tmin", "rain"), YEAR[day], strict=True)) | figures
    return csv([*YEAR[:day], tuple(row.values()), *YEAR[day + 1 :]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (csv(YEAR[:120]), "needs the weather of 1982-05-01, but w.csv ends on 1982-04-30"),
        (csv(YEAR[:100] + YEAR[101:]), "1982-04-11, but w.csv lacks that day"),
        (csv(YEAR[40:]), "1982-01-30, but w.csv lacks that day"),
        (changed(100, rain=""), "line 102 of w.csv has '' for rain"),
        (changed(100, srad=-99), "line 102 of w.csv has '-99' for srad"),
        (changed(100, tmax=88), "tmax of 88, outside -70 to 60 °C"),
        (changed(100, tmin=40), "tmin of 40, above"),
        (csv([*YEAR, (YEAR[5][0], 1, 2, 1, 0)]), "line 367 of w.csv gives 1982-01-06 again"),
        (CLEAN.replace("1982-01-09", "1982-19-01"), "'1982-19-01' on line 10 .* not a date"),
        (CLEAN.replace("rain", "rain (in)"), "rain in 'in'. Convert it to mm"),
        (CLEAN.replace("srad", "sun"), "no column srad"),
        (CLEAN.replace(".", ","), "more cells than the header"),
        ("", "no column date"),
    ],
    ids=lambda value: value[:30] if "\n" not in value else "",
)
def test_weather_with_a_fault_is_refused_before_the_first_step(text, message, tmp_path):
    (tmp_path / "w.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        gym.make(ID, weather=tmp_path / "w.csv")


def test_a_fault_outside_the_season_does_no_harm(tmp_path):
    (tmp_path / "w.csv").write_text(changed(340, rain="n/a"))
    (tmp_path / "clean.csv").write_text(csv(YEAR))
    assert harvest(weather=tmp_path / "w.csv") == harvest(weather=tmp_path / "clean.csv")


@pytest.mark.parametrize("engine", ["pause", "replay"])
def test_weather_that_runs_out_under_way_is_an_error_on_that_day(engine, tmp_path):
    """The trial at construction usually finds it. An agent's planting can lengthen a season."""
    (tmp_path / "w.csv").write_text(csv(YEAR[:120]))
    installation = find_installation(None)
    site = site_for(Options(weather=str(tmp_path / "w.csv")), installation.data)
    field = Field(Farm(site, installation), ENGINES[engine], 1982, Schedule(), 0)
    grow([field], 91)
    assert not field.over
    with pytest.raises(InputError, match="ends on 1982-04-30"):
        grow([field], 1)
