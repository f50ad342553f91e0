from contextlib import suppress

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from maple_gym import InputError
from maple_gym.hints import Histories, Problem
from maple_gym.workflows.hint import MAINTENANCE

CLEAN = "trajectory,state,action\na,0,N\na,1,M\na,0,\nb,4,N\nb,4,M\n"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "h.csv").write_bytes(text.encode())
        return Histories.read(MAINTENANCE, tmp_path / "h.csv")

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",4", ",4E+00"),
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", " , ")),
        CLEAN.upper().replace("N\n", "n\n").replace("ACTIOn", "Action"),
        "\ufeffFleet log, 2026\r\n\r\n" + CLEAN.replace("\n", "\r\n,,\r\n"),
        CLEAN.replace("b,4,N", "trajectory,state,action\nb,4.0,do nothing")
        .replace("b,4", "B,Failed", 2)
        .replace("Failed.0", "4.0"),
        "action,note,trajectory,state\nN,,a,0\nN,x,b,4\nM,,a,1\nM,,b,4\n,,a,0\n",
        CLEAN.replace("a,0,\n", "a,0\n# a remark\n"),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_files_counts(read, text):
    expected = np.zeros((2, 2, 5, 5))
    expected[0, 0, 0, 1] = expected[0, 1, 1, 0] = expected[1, 0, 4, 4] = 1
    found = read(text)
    np.testing.assert_array_equal(found.counts.toarray(), expected.reshape(2, -1))
    assert [name.lower() for name in found.names] == ["a", "b"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("a,1", "a,7", "Line 5 of h.csv: Unknown state '7'"),
        ("a,1", "a,1.5", "Line 5 of h.csv: Unknown state '1.5'"),
        ("a,1", "a,", "Line 5 of h.csv: Unknown state ''"),
        ("4,M", "4,R", "Line 8 of h.csv: Unknown action 'R'"),
        ("1,M", "1,", "Line 6 of h.csv: The step before it has no action"),
        ("a,1", ",1", "Line 5 of h.csv: It names no trajectory"),
        ("1,M", "1,M,N", "Line 5 of h.csv has more cells than the header"),
        ("state", "condition", "no header with the columns"),
        ("action", "action,state", "two columns called state"),
        ("1,M", "1," + "M" * 200_000, "is not CSV"),
    ],
    ids=lambda value: value[:20],
)
def test_a_fault_is_refused_with_its_line(read, old, new, message):
    with pytest.raises(InputError, match=message):
        read("A title\n\n" + CLEAN.replace(old, new))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
@given(st.text('ab04NM,;" \n\r\x00#', max_size=40))
def test_any_text_is_read_or_refused(read, text):
    with suppress(InputError):
        assert read(CLEAN + text).counts.sum() >= 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("states = ['a']", "has no actions or reward"),
        ("stats = 1", "Did you mean 'states'"),
        ("states = ['a', 'A']\nactions = ['x']\nreward = {x = [0, 1]}", "a name of its own"),
        ("states = ['a']\nactions = ['x']\nreward = {x = [0, 1]}", "a list of 1 numbers"),
        ("states = ['a']\nactions = ['x']\nreward = {x = [0]}\ndiscount = 1.0", "between 0 and 1"),
        ("states = [", "is not TOML"),
    ],
)
def test_a_faulty_problem_is_refused(tmp_path, text, message):
    (tmp_path / "p.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        Problem.read(tmp_path / "p.toml")


def test_a_name_is_one_history_in_any_unicode_form(read):
    found = read(CLEAN.replace("a,0,N", "caf\u00e9,0,N").replace("\na,", "\ncafe\u0301,"))
    assert (len(found.names), found.counts.sum()) == (2, 3)


@pytest.mark.parametrize("encoding", ["cp1251", "utf-16"])
def test_a_file_in_another_encoding_is_refused(tmp_path, encoding):
    (tmp_path / "h.csv").write_text(CLEAN.replace("\na,", "\nпресс,"), encoding)  # noqa: RUF001
    with pytest.raises(InputError, match="is not in UTF-8"):
        Histories.read(MAINTENANCE, tmp_path / "h.csv")
