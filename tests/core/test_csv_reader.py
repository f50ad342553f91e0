import pytest

from maple_gym import InputError
from maple_gym.core.csv_reader import open_table

CLEAN = "person,chosen,note\nann,1,x\nbob,0,y\n"


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", **settings):
        (tmp_path / "t.csv").write_bytes(text.encode(encoding))
        with open_table(tmp_path / "t.csv", 1, {"person", "chosen"}.intersection, **settings) as t:
            return t.title, t.columns, {line: cells[:3] for line, cells in t.rows(1)}

    return read


@pytest.mark.parametrize("separator", [",", ";", "\t", "|", " ", ", "])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_any_separator_and_line_ending_give_the_same_rows(read, separator, newline):
    _, columns, rows = read("\ufeff" + CLEAN.replace(",", separator).replace("\n", newline))
    assert columns == ["person", "chosen", "note"]
    assert rows == {2: ["ann", "1", "x"], 3: ["bob", "0", "y"]}


def test_rows_keep_their_line_numbers_among_all_that_is_skipped(read):
    title, columns, rows = read(
        'Each person, 2026\n\n Person;CHOSEN;Note*\n;;\nann;1;"two\nlines"\n\n# a remark\n'
        "Person;Chosen;Note\n#7;0\nbob;;y;;"
    )
    assert (title, columns) == ("Each person, 2026\n\n", ["person", "chosen", "note"])
    assert rows == {5: ["ann", "1", "two\nlines"], 10: ["#7", "0", ""], 11: ["bob", "", "y"]}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (",y", ",y,z", "Line 3 of t.csv has more cells than the header"),
        (",x", ',"x', "Line 2 of t.csv opens a quotation that never closes"),
        (",x", "," + "x" * 200_000, "is not CSV"),
        (",x", ",x\n" * 400_000, "over the limit of 1 MB"),
    ],
    ids=lambda value: value[:20],
)
def test_a_fault_is_refused(read, old, new, message):
    with pytest.raises(InputError, match=message):
        read(CLEAN.replace(old, new))


def test_another_encoding_is_refused_unless_the_caller_needs_only_ascii(read):
    text = CLEAN.replace(",x", ",café")
    with pytest.raises(InputError, match=r"is not in UTF-8, near .*caf"):
        read(text, "cp1252")
    assert read(text, "cp1252", errors="replace")[2][2] == ["ann", "1", "caf\ufffd"]
