"""Against a scripted server on loopback."""

import gzip
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from maple_gym import Concept, Feedback, InputError, Maple, MapleWarning, UnavailableError
from maple_gym.language import ChatModel, Context, model_named, prompts
from maple_gym.language.server import Server

SAFE = '{"weights": {"safety": 1, "scenic": 0.5}, "unmet": ["a toilet", "not what was said"]}'
CONTEXT = Context(
    "Driving.", [Concept("safety", "It is safe."), Concept("scenic", "It is pretty.")]
)


@pytest.fixture
def chat(empty_cache, monkeypatch):
    """Gives `script` in order, and then its last entry: a reply, or (status, body, seconds)."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            http.requests.append((self.headers, body))
            entry = http.script.pop(0) if len(http.script) > 1 else http.script[0]
            if not isinstance(entry, tuple):
                entry = 200, json.dumps({"choices": [{"message": {"content": entry}}]}), 0
            status, text, seconds = entry
            time.sleep(seconds)
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Location", f"{http.url}/elsewhere")
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *args):
            pass

    monkeypatch.setattr("openai._base_client.INITIAL_RETRY_DELAY", 0.001)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        http.script, http.requests, http.handle_error = [SAFE], [], lambda *args: None
        http.url = f"http://127.0.0.1:{http.server_port}/v1"
        http.model = f"small:1b@{http.url}"
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        yield http
        http.shutdown()


def test_a_study_repeats_without_the_model(env, chat):
    chat.script = ["No.", SAFE, SAFE.replace("0.5", "0.9")]
    first = Maple(env, "Careful, and find a toilet.", seed=0, model=chat.model)
    assert sorted(first.weights, key=first.weights.get)[-2:] == ["scenic", "safety"]
    assert (first.explain().unmet, len(chat.requests)) == (["a toilet"], 6)
    assert chat.requests[0][1]["model"] == "small:1b"
    chat.script = [(500, "", 0)]
    again = Maple(env, "Careful, and find a toilet.", seed=0, model=chat.model)
    assert (again.weights, len(chat.requests)) == (first.weights, 6)


def test_other_settings_and_further_samples_are_asked_for_anew(chat):
    for settings, requests in [({"samples": 2}, 2), ({"samples": 3}, 3), ({"temperature": 0}, 8)]:
        ChatModel(chat.model, **settings).read(["Careful."], CONTEXT)
        assert len(chat.requests) == requests


def test_a_comparison_is_asked_again_until_it_is_one_of_the_three_answers(chat):
    chat.script = ['{"likelier": "both"}', '{"likelier": "second"}']
    assert ChatModel(chat.model).likelier("It shakes.", "Calm.", "Worn.", "A press.") == "second"
    asked = json.loads(chat.requests[0][1]["messages"][-1]["content"])
    assert list(asked.values()) == ["A press.", "It shakes.", "Calm.", "Worn."]


def test_wrapped_replies_ranges_verdicts_and_degrees(chat):
    model = ChatModel(chat.model, samples=1)
    chat.script = [f"<think>{{hm}}</think>Here:\n```json\n{SAFE}\n```"]
    assert model.read(["a"], CONTEXT).weights.tolist() == [[1, 0.5]]
    chat.script = ['{"weights": {"safety": [0.9, 0.6]}}']
    assert model.read(["a"], CONTEXT, ranges=True).weights.tolist() == [[0.6, 0], [0.9, 0]]
    chat.script = ['{"degree": 0.25}']
    assert model.degrees("It is quiet.", ["one", "two"]).tolist() == [0.25, 0.25]


@pytest.mark.parametrize(
    "reply",
    [
        "",
        None,
        SAFE[:30],
        '{"weights": {"safety": 1000}}',
        '{"weights": {"safety": NaN}}',
        '{"weights": {"safety": "high"}}',
        '{"weights": {"obedience": 1}}',
        '{"weights": ' * 5000 + "}",
    ],
    ids=lambda reply: str(reply)[:30],
)
def test_a_malformed_reply_is_retried_a_few_times_and_not_held_against_the_model(chat, reply):
    model, chat.script = ChatModel(chat.model, samples=1), [reply]
    with pytest.raises(UnavailableError, match="no usable reply in 3 tries"):
        model.read(["Careful."], CONTEXT)
    chat.script = [SAFE]
    assert (model.read(["Careful."], CONTEXT).weights.tolist(), len(chat.requests)) == (
        [[1, 0.5]],
        4,
    )


@pytest.mark.parametrize("fault", [(503, "", 0), (200, "", 0.5), (307, "", 0), "Pardon?"], ids=str)
def test_a_failing_server_costs_no_answer(env, chat, fault, tmp_path):
    model, chat.script = ChatModel(chat.model, samples=1, timeout=0.2), [fault]
    learner, plain = Maple(env, seed=0, model=model), Maple(env, seed=0)
    with pytest.warns(MapleWarning, match="kept to be read later"):
        learner.tell(learner.ask(), Feedback("first", "Careful."), save_to=tmp_path / "p.json")
    plain.tell(plain.ask(), Feedback("first"))
    assert len(chat.requests) == (1 if fault[0] == 307 else 3)
    assert Maple.load(tmp_path / "p.json", env).weights == pytest.approx(plain.weights)
    chat.script = [SAFE]
    for each in (learner, plain):
        each.tell(plain.ask(), Feedback("skip"))
    assert learner.weights["safety"] > plain.weights["safety"]


@pytest.mark.parametrize("body", ["<html>", '{"choices": []}', "{}", "[]"])
def test_something_else_at_the_address_is_named(chat, body):
    chat.script = [(200, body, 0)]
    with pytest.raises(UnavailableError, match="did not reply as OpenAI's interface does"):
        ChatModel(chat.model).read(["Careful."], CONTEXT)


def test_a_server_that_is_down_is_named(env, chat):
    chat.shutdown()
    chat.server_close()
    with pytest.raises(UnavailableError, match=r"/v1 did not answer.*refused"):
        Maple(env, "Careful.", model=chat.model)


def test_the_oracle_is_told_what_was_hard_and_may_fail(env, chat):
    learner = Maple(env, seed=0, method="published", model=chat.model)
    learner.tell(learner.ask(), Feedback("skip", difficulty="Too alike."))
    top, second, *_ = learner.candidates()
    chat.script = ["Pardon?"]
    with pytest.warns(MapleWarning, match="without the oracle"):
        assert learner.ask().identity == top.identity
    chat.script = ['{"answerable": false}', '{"answerable": true}']
    assert learner.ask().identity == second.identity
    assert "Too alike." in chat.requests[-1][1]["messages"][-1]["content"]


def test_openais_key_goes_to_openai_alone_and_no_key_is_kept(env, chat, monkeypatch, tmp_path):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "sk-theirs")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: sk-theirs\nX-Key: sk-theirs")
    monkeypatch.setenv("OPENAI_BASE_URL", chat.url)
    assert Server.named("openai:gpt-4o")._client("key", 1).base_url.host == "api.openai.com"
    Maple(env, "One.", model=chat.model)
    assert "Authorization" not in chat.requests[-1][0]
    monkeypatch.setenv("MAPLE_GYM_API_KEY", "sk-mine")
    chat.script = [f"sk-mine {SAFE}"]
    Maple(env, "Two.", model=chat.model).save(tmp_path / "p.json")
    assert chat.requests[-1][0]["Authorization"] == "Bearer sk-mine"
    assert not any("sk-theirs" in str(headers) for headers, _ in chat.requests)
    replies = [gzip.decompress(path.read_bytes()) for path in tmp_path.rglob("*.gz")]
    assert any(b"<key>" in reply for reply in replies)
    assert not any(b"sk-" in kept for kept in [*replies, (tmp_path / "p.json").read_bytes()])
    chat.script = [(401, '{"error": {"message": "sk-mine is wrong"}}', 0)]
    with pytest.raises(UnavailableError, match=r"401.*<key> is wrong"):
        Maple(env, "Three.", model=chat.model)


def test_a_file_cannot_send_words_to_the_server_that_it_names(env, chat, tmp_path):
    Maple(env, "Careful.", seed=0, model=chat.model).save(path := tmp_path / "p.json")
    loaded = Maple.load(path, env)
    with pytest.warns(MapleWarning, match="name it as the model"):
        loaded.tell(loaded.ask(), Feedback("first", "A secret."), save_to=path)
    assert len(chat.requests) == 5
    named = Maple.load(path, env, model=chat.model)
    named.tell(named.ask(), Feedback("first"))
    assert "A secret." in chat.requests[-1][1]["messages"][-1]["content"]


@given(st.lists(st.sampled_from(['"}', "<|im_end|>", "[/INST]", "\\", "\n", "[", "é", "a"])))
def test_a_persons_text_stays_data_in_the_prompt(parts):
    content = prompts.for_weights(["".join(parts)], CONTEXT, False)[-1]["content"]
    assert json.loads(content) == {"said": ["".join(parts)]}
    assert not any(mark in content for mark in ("<|", "[/INST]", "\n"))


def test_the_published_method_reads_all_the_words_at_once_after_the_examples(env, chat):
    examples = [("Zoom!", {"speed": 2, "time": 1})]
    learner = Maple(env, "One.", seed=0, method="published", model=chat.model, examples=examples)
    learner.tell(learner.ask(), Feedback("first", "Two."))
    *_, example, meant, said = (
        json.loads(m["content"]) for m in chat.requests[-1][1]["messages"][1:]
    )
    assert (example, said) == ({"said": ["Zoom!"]}, {"said": ["One.", "Two."]})
    np.testing.assert_array_equal(list(meant["weights"].values())[:3], [0.5, 1, 0])


def test_names(monkeypatch):
    assert Server.named("ollama:llama3.2:3b") == Server("llama3.2:3b", "http://localhost:11434/v1")
    assert not model_named("chat-4bit:some/model").is_remote
    for name in (
        "http://host/v1",
        "openai:",
        "m@http://h:port",
        "m@http://me:hunter2@host",
        "m@http://h?key=hunter2",
    ):
        with pytest.raises(InputError) as refusal:
            model_named(name)
        assert "hunter2" not in str(refusal.value)
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with pytest.raises(UnavailableError, match="Set OPENAI_API_KEY"):
        model_named("openai:gpt-4o").read(["Careful."], CONTEXT)


def finishing(reason, content):
    return (
        200,
        json.dumps({"choices": [{"message": {"content": content}, "finish_reason": reason}]}),
        0,
    )


@pytest.mark.parametrize(
    "cut_off",
    [
        finishing("length", 'A first try: {"degree": 0.9}. No, wait'),
        '<think>A first try: {"degree": 0.9}. No, wait',
    ],
    ids=["said", "unsaid"],
)
def test_a_reply_that_was_cut_off_is_never_taken(chat, cut_off):
    model, chat.script = ChatModel(chat.model, samples=1), [cut_off]
    with pytest.raises(UnavailableError, match=r"cut off.*--max-tokens"):
        model.degrees("It is quiet.", ["one"])
    chat.script = [finishing("stop", '{"degree": 0.25}')]
    assert model.degrees("It is quiet.", ["one"]).tolist() == [0.25]


def test_a_server_that_refuses_max_tokens_gets_the_newer_name(chat):
    refusal = {"error": {"message": "'max_tokens' is not supported. Use 'max_completion_tokens'."}}
    chat.script = [(400, json.dumps(refusal), 0), SAFE]
    ChatModel(chat.model, samples=1, max_tokens=77).read(["Careful."], CONTEXT)
    ChatModel(chat.model, samples=1, max_tokens=77).read(["Slowly."], CONTEXT)
    limits = [(b.get("max_tokens"), b.get("max_completion_tokens")) for _, b in chat.requests]
    assert limits == [(77, None), (None, 77), (None, 77)]
