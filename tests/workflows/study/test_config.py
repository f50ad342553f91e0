import pytest

from maple_gym import InputError
from maple_gym.workflows.study.config import Study
from maple_gym.workflows.study.planning import plan_runs
from tests.test_package import ROOT


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"sedes": 3}, "Unknown key 'sedes'. Did you mean 'seeds'?"),
        ({"methods": '["peble"]'}, "Did you mean 'pebble'?"),
        ({"methods": '["mine:frist"]'}, "Did you mean 'first'?"),
        ({"methods": '["yours:first"]'}, "There is no yours.py beside the study"),
        ({"methods": '[{use = "qpa", stpes = 9}]'}, "Did you mean 'steps'?"),
        ({"methods": '[{use = "qpa", steps = -9}]'}, "steps: Input should be greater than 0"),
        ({"methods": '[{use = "qpa", settings = {gama = 1}}]'}, "Did you mean 'gamma'?"),
        ({"methods": '[{use = "default", rule = "randm"}]'}, "Did you mean 'random'?"),
        ({"methods": '[{use = "default", question = 5}]'}, "Did you mean 'questions'?"),
        ({"methods": '[{use = "mine:first", size = "big"}]'}, "size: Input should be a valid int"),
        ({"methods": '[{use = "christiano", recent = 0.1}]'}, "need a replay buffer"),
        ({"methods": '[{name = "x"}]'}, "methods: entry 1: Say which method"),
        ({"methods": '["eus", "eus"]'}, "Two methods are called 'eus'"),
        ({"methods": '[{use = "eus", name = "=1+1"}]'}, "must begin with a letter"),
        ({"methods": "[]"}, "methods: List should have at least 1 item"),
        ({"environments": '["HomeGird-v0"]'}, "Did you mean 'HomeGrid-v0'?"),
        ({"environments": '[{use = "OSMRouting-v0", mpa = "x"}]'}, "Did you mean 'map'?"),
        ({"environments": '[{use = "HomeGrid-v0", people = "tuen"}]'}, "Did you mean 'tune'?"),
        (
            {"environments": '[{use = "HomeGrid-v0", people = [{weights = {avoid_wals = 1}}]}]'},
            "Did you mean 'avoid_walls'?",
        ),
        ({"teachers": '["myopc"]'}, "Did you mean 'myopic'?"),
        ({"teachers": '[{use = "tying", tis = 0.2}]'}, "Did you mean 'ties'?"),
        ({"teachers": '[{use = "tying", ties = 20}]'}, "ties must be at least 0 and below 1"),
        ({"model": "{max_tokens = 9}"}, "max_tokens is for a chat model"),
        ({"model": '{use = "ollama:x", timout = 9}'}, "Did you mean 'timeout'?"),
        ({"pairs": '"unrelatd"'}, "Did you mean 'unrelated'?"),
        ({"questions": "[5, -1]"}, "questions: entry 2: Input should be greater"),
        ({"seeds": 10**12}, "limit of 100,000"),
        ({"seeds": "[" * 5000}, "is not TOML"),
        ({"seeds": "3 #" + "x" * 10**6}, "over the limit of 1 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_is_refused_before_anything_runs(desk, keys, message):
    with pytest.raises(InputError) as refusal:
        desk.write(**keys).run()
    assert message in str(refusal.value)
    assert (desk.calls(), desk.out.exists()) == ([], False)


def test_a_study_as_windows_saves_it_and_in_any_letter_case_has_the_same_runs(desk):
    clean = plan_runs(Study.read(desk.write('["b-rex"]').file), desk.folder)
    text = desk.file.read_text().upper().replace("\n", " \r\n\r\n")
    desk.file.write_bytes(text.encode("utf-8-sig"))
    assert [run.key for run in plan_runs(Study.read(desk.file), desk.folder)] == [
        r.key for r in clean
    ]


@pytest.mark.parametrize(
    "path", sorted((ROOT / "benchmarks/studies").glob("*.toml")), ids=lambda p: p.stem
)
def test_the_shipped_studies_can_be_run(path):
    study = Study.read(path)
    runs = plan_runs(study, path.parent)
    assert {run.method.name for run in runs} == {method.name for method in study.methods}


def test_a_chat_models_limits_reach_it_and_only_its_length_is_part_of_a_key(desk):
    keys = []
    for limits in ("max_tokens = 9", "max_tokens = 99", "max_tokens = 99, timeout = 5"):
        desk.write('["b-rex"]', model=f'{{use = "ollama:x", {limits}}}')
        keys.append((run := plan_runs(Study.read(desk.file), desk.folder)[0]).key)
    assert keys[0] != keys[1] == keys[2]
    assert (run.model.build().max_tokens, run.model.build().timeout) == (99, 5)
