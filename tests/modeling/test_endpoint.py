import json
import subprocess
import sys
import threading
import time

import pytest
from loopback_chat import Raw, completion
from support import python

from manyturn import ManyturnError
from manyturn.modeling.prompted import evaluate_chat

KEY = "sk-invented-0123456789"
BABI = ["--dataset", "permuted_babi", "--config", "generated", "--limit", "2"]

pytestmark = pytest.mark.usefixtures("in_town")


@pytest.fixture
def ask(chat_server):
    return lambda model="tiny", **settings: evaluate_chat(model, "multiwoz", **{"endpoint": chat_server.url} | settings)


def test_a_repeated_run_asks_nothing_and_another_model_asks_again(ask, chat_server, capsys):
    first = ask()
    assert (first["replies"], first["prompt_tokens"], first["completion_tokens"]) == (5, 50, 10)
    assert (first["cached_replies"], len(chat_server.requests)) == (0, 5)
    assert ask(endpoint=f"{chat_server.url}/chat/completions/") == first | {"cached_replies": 5}
    assert len(chat_server.requests) == 5
    assert "5 replies are from an earlier run" in capsys.readouterr().err
    for changed in ({"model": "other"}, {"cache": "false"}, {"max_new_tokens": 9}, {"request": {"seed": 1}}):
        assert ask(**changed)["cached_replies"] == 0
    assert len(chat_server.requests) == 25


def test_a_damaged_reply_is_asked_for_again(ask, chat_server, tmp_path):
    ask(cache=tmp_path / "own")
    next((tmp_path / "own").rglob("*.json")).write_text('{"te')
    assert ask(cache=tmp_path / "own")["cached_replies"] == 4


def test_calls_overlap_up_to_the_concurrency(ask, chat_server):
    meeting = threading.Barrier(5, timeout=20)
    chat_server.answer = lambda _: json.dumps({"hotel-stars": meeting.wait()})
    assert ask(structured=False, retries=0)["unparsed_replies"] == 0


def test_a_rate_limit_is_waited_out_for_as_long_as_the_server_says(ask, chat_server):
    times = []

    def answer(_):
        times.append(time.monotonic())
        return Raw(429, headers=(("Retry-After", "1"),)) if len(times) == 1 else "{}"

    chat_server.answer = answer
    assert ask(limit=1)["unparsed_replies"] == 0
    assert times[1] - times[0] >= 1  # the client's own first wait is half a second at most


@pytest.mark.parametrize(
    ("failure", "complaint"),
    [
        (Raw(503, "overloaded", (("Retry-After", "0.01"),)), "answered 503: overloaded"),
        (Raw(400, "too long"), "answered 400: too long"),
        (Raw(200, '{"error": "no credit"}'), "no chat completion.*no credit"),
        (Raw(200, "<html>"), "no chat completion"),
        (completion("{", "error"), "in the middle of a reply"),
    ],
)
def test_a_call_that_keeps_failing_stops_the_run_and_keeps_the_rest(ask, chat_server, failure, complaint):
    chat_server.answer = lambda _: failure if len(chat_server.requests) > 2 else "{}"
    with pytest.raises(ManyturnError, match=complaint):
        ask(concurrency=1, retries=1)
    assert len(chat_server.requests) == (4 if failure.status == 503 else 3)
    chat_server.answer = lambda _: "{}"
    scores = ask()
    assert (scores["cached_replies"], scores["unparsed_replies"]) == (2, 0)


def test_no_new_call_starts_after_a_failure(run, chat_server):
    chat_server.answer = lambda _: Raw(403)
    assert "403" in run("evaluate", "tiny", "--endpoint", chat_server.url, "concurrency=3", *BABI).complaint
    assert len(chat_server.requests) <= 3


def test_a_slow_server_and_a_wrong_path_are_named(ask, chat_server):
    with pytest.raises(ManyturnError, match="usually ends in /v1"):
        ask(endpoint=chat_server.url.removesuffix("/v1"))
    chat_server.answer = lambda _: time.sleep(0.3) or "{}"
    with pytest.raises(ManyturnError, match="did not answer in time"):
        ask(timeout=0.05, retries=0)


def test_an_empty_or_cut_reply_is_the_models_own_mistake(ask, chat_server, capsys):
    chat_server.answer = lambda _: completion(None, "length")
    scores = ask()
    assert scores["unparsed_replies"] == scores["cut_replies"] == 5
    assert "raise max_new_tokens" in capsys.readouterr().err


def test_an_error_in_the_body_of_a_success_is_tried_again(ask, chat_server):
    failure = Raw(200, '{"error": {"code": 502, "message": "overloaded"}}', (("Retry-After", "0.01"),))
    chat_server.answer = lambda _: failure if len(chat_server.requests) == 1 else "{}"
    assert ask(limit=1)["replies"] == len(chat_server.requests) - 1
    chat_server.answer = lambda _: failure
    with pytest.raises(ManyturnError, match=r"answered 502.*overloaded"):
        ask(retries=1, cache=False)


def test_content_may_be_a_list_of_parts(ask, chat_server):
    parts = [("reasoning", '{"hotel-area": "west"}'), ("text", '{"hotel-area": '), ("text", '"north"}')]
    chat_server.answer = lambda _: completion([{"type": kind, "text": text} for kind, text in parts])
    assert ask(limit=1, return_predictions=True)["predictions"][0][0] == {"hotel-area": "north"}


def test_cut_thoughts_that_the_chat_template_opened_are_no_answer(ask, chat_server):
    cut = completion("Maybe {} but wait", "length")
    chat_server.answer = lambda _: cut if len(chat_server.requests) == 1 else "Hmm.</think>{}"
    assert ask(concurrency=1)["unparsed_replies"] == 1


def test_a_wrong_domain_is_named_before_any_call(ask, chat_server):
    for domain, complaint in {"hotels": "did you mean 'hotel'", "hotel": "none of the dialogues being scored"}.items():
        with pytest.raises(ManyturnError, match=complaint):
            ask(limit=1, domains=domain)
    assert not chat_server.requests


def test_structured_output_is_used_only_where_the_server_has_it(ask, chat_server):
    assert ask()["signature"].endswith("structured:yes")
    form = chat_server.requests[0]["response_format"]["json_schema"]["schema"]
    # A server would hold named slots to their order, and so lose a right answer that has another.
    assert (form["properties"], form["additionalProperties"]) == ({}, {"type": "string"})
    assert ask(structured="exact")["signature"].endswith("structured:exact")
    form = chat_server.requests[-1]["response_format"]["json_schema"]["schema"]
    assert form["properties"]["hotel-pricerange"]["enum"] == ["cheap", "moderate", "expensive", "dontcare"]

    chat_server.requests.clear()
    chat_server.answer = lambda request: Raw(400, "unknown field") if "response_format" in request else "{}"
    for _ in range(2):
        assert ask("plain")["signature"].endswith("structured:no")
        assert len(chat_server.requests) == 6
    with pytest.raises(ManyturnError, match="unknown field"):
        ask("plain", structured=True)


def test_request_adds_and_removes_fields(ask, chat_server):
    scores = ask(request='{"temperature": null, "max_tokens": null, "max_completion_tokens": 50}', structured=False)
    assert chat_server.requests[0].keys() == {"model", "messages", "max_completion_tokens"}
    assert "|request:" in scores["signature"]


def test_the_key_is_sent_and_never_kept_or_shown(run, chat_server, monkeypatch, tmp_path):
    command = ["evaluate", "tiny", "--endpoint", chat_server.url, "--dataset", "multiwoz", "--json"]
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\n")
    shown = [run(*command, "--predictions", tmp_path / "p.jsonl")]
    assert chat_server.keys == {f"Bearer {KEY}"}
    for status in (200, 400, 401, 403):
        chat_server.answer = lambda _, status=status: Raw(status, f"{KEY} is not allowed")
        shown.append(run(*command, "cache=false"))
    for mistake in (f"api_key={KEY}", f"key_variable={KEY}", f"token={KEY}", f"endpoint={chat_server.url}?key={KEY}"):
        shown.append(run(*command, mistake))
    shown.append(run(*command, "endpoint=" + chat_server.url.replace("//", f"//me:{KEY}@")))
    assert [outcome.status for outcome in shown] == [0] + [1] * 9
    files = [path.read_text() for path in tmp_path.rglob("*") if path.is_file()]
    assert len(files) == 6
    assert KEY not in repr([shown, files])

    monkeypatch.setenv("OTHER_KEY", "another")
    assert run(*command, "key_variable=OTHER_KEY").json["cached_replies"] == 5


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"endpoint": ""}, "must be an address"),
        ({"endpoint": "my-server/v1"}, "must be an address"),
        ({"endpoint": None, "retries": 2}, "only with an endpoint"),
        ({"concurency": 2}, "did you mean 'concurrency'"),
        ({"match": "exat"}, "did you mean 'exact'"),
        ({"explain": "perhaps"}, "explain='perhaps'"),
        ({"request": "[1"}, "request"),
        ({"request": {"stream": True}}, "cannot set stream"),
        ({"response_template": "mine.txt"}, "only with task=end_to_end"),
    ],
)
def test_a_mistake_costs_no_call(ask, chat_server, settings, complaint):
    with pytest.raises(ManyturnError, match=complaint):
        ask(**settings)
    assert not chat_server.requests


def test_a_killed_run_repeats_only_the_calls_in_flight_and_gives_the_same_file(run, chat_server, tmp_path):
    def command(name):
        options = [f"cache={tmp_path / name}", "concurrency=4", "--predictions", f"{tmp_path / name}.jsonl"]
        return ["evaluate", "tiny", "--endpoint", chat_server.url, *BABI, *options]

    def reply(request):
        return f"line {len(json.dumps(request))}"

    chat_server.answer = reply
    assert run(*command("whole")).status == 0
    calls, arrivals = len(chat_server.requests), iter(range(1000))
    chat_server.requests.clear()
    stuck, killed = threading.Semaphore(0), threading.Event()

    def hang_after_half(request):
        if next(arrivals) >= calls // 2:
            stuck.release()
            killed.wait(60)
        return reply(request)

    chat_server.answer = hang_after_half
    process = subprocess.Popen([sys.executable, "-m", "manyturn.scripts", *command("killed")])
    all_stuck = all(stuck.acquire(timeout=60) for _ in range(4))
    process.kill()
    process.wait()
    killed.set()
    assert all_stuck
    assert not (tmp_path / "killed.jsonl").exists()
    assert run(*command("killed")).status == 0
    assert len(chat_server.requests) == calls + 4
    assert (tmp_path / "killed.jsonl").read_bytes() == (tmp_path / "whole.jsonl").read_bytes()


def test_the_command_imports_no_torch(chat_server):
    command = ["evaluate", "tiny", "--endpoint", chat_server.url, "--dataset", "multiwoz", "task=end_to_end", "shots=1"]
    code = f"""
import sys
import datasets
heavy = {{"torch", "transformers"}} - set(sys.modules)  # the oldest `datasets` imports torch by itself
from manyturn.scripts.main import main
print(main({command}), sorted(heavy & set(sys.modules)))
"""
    assert python(code).splitlines()[-1] == "0 []"
