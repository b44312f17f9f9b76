"""`manyturn serve`, over real connections on a loopback port."""

import contextlib
import json
import logging
import re
import socket
import subprocess
import sys
import threading
import time
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor

import httpx
import openai
import pytest
import uvicorn
from fake_models import FakeNlu
from support import ROOT

from manyturn.modeling.inference import opening
from manyturn.modeling.inference.arrays import in_batches
from manyturn.modeling.inference.opening import open_model
from manyturn.scripts import serve
from manyturn.scripts.model import open_pipeline
from manyturn.scripts.server import logs
from manyturn.scripts.server.app import make_app
from manyturn.scripts.server.limits import Limits

JSON = {"Content-Type": "application/json"}


@contextlib.contextmanager
def serving(model, api_key=None, **limits):
    app = make_app(model, "tested", api_key, Limits(**limits))
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            with httpx.Client(base_url=url, trust_env=False, timeout=60, verify=False) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


def openai_client(client, api_key="unused"):
    direct = openai.DefaultHttpxClient(trust_env=False)
    return openai.OpenAI(base_url=f"{client.base_url}/v1", api_key=api_key, max_retries=0, http_client=direct)


def cause(response):
    return response.status_code, response.json()["error"]["message"]


@pytest.fixture(scope="module")
def client():
    with serving(FakeNlu(), max_bytes=200_000) as client:
        yield client


def test_one_input_a_list_and_options(client):
    assert client.get("/health").json()["status"] == "ok"
    assert client.post("/predict", json={"text": "hé"}).json()["echo"] == "hé"
    answers = client.post("/predict", json={"inputs": ["a", "b"], "threshold": 0}).json()
    assert [(answer["echo"], answer["options"]["threshold"]) for answer in answers] == [("a", 0), ("b", 0)]
    assert client.post("/predict", json={"text": []}).json() == []


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        (b"", 400, "Invalid JSON"),
        (b"[" * 100_000, 400, "Invalid JSON"),
        (b'{"text": "cut \\ud83d"}', 400, "Invalid JSON"),
        (b'{"text": "\xff"}', 400, "Invalid JSON"),
        (b'{"text": "a", "threshold": NaN}', 400, "threshold"),
        (["a"], 400, "the body: Input should be an object"),
        ({}, 400, "exactly one of"),
        ({"messages": []}, 400, "unknown key 'messages'; choose from inputs, reference_time, text, threshold"),
        ({}, 400, "exactly one of 'text' and 'inputs'"),
        ({"txt": "a"}, 400, "did you mean 'text'"),
        ({"text": 7}, 400, "expected an utterance"),
        ({"text": ["a", None]}, 400, "input 1: expected an utterance"),
        ({"text": ["a", "bad"]}, 400, "input 1: cannot read it"),
        ({"text": "a", "threshold": "high"}, 400, "threshold: Input should be a valid number"),
        ({"text": "a", "schema": "shops.yaml"}, 400, "unknown key 'schema'"),
        ({"text": "a" * 100_001}, 413, "100,001 characters"),
        ({"text": ["a"] * 257}, 413, "257 inputs"),
        ({"text": "a" * 200_000}, 413, "200,000 bytes"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_request_is_told_the_cause(client, body, status, message):
    content = body if isinstance(body, bytes) else json.dumps(body)
    found = cause(client.post("/predict", content=content, headers=JSON))
    assert found[0] == status
    assert message in found[1]


def test_a_body_of_unstated_length_and_wrong_routes(client):
    assert client.post("/predict", content=iter([b" " * 150_000] * 2), headers=JSON).status_code == 413
    assert [cause(client.get(path))[0] for path in ("/predict", "/nothing")] == [405, 404]
    assert "call POST /predict" in cause(client.post("/v1/chat/completions", json={}))[1]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://shop.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Host": "shop.example", "Origin": "http://shop.example"}, 403),
        ({"Host": "127.0.0.1.shop.example"}, 403),
        ({"Content-Type": "text/plain"}, 415),
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
    ],
)
def test_only_its_own_page_can_call_it_from_a_browser(client, headers, status):
    response = client.post("/predict", content='{"text": "a"}', headers=JSON | headers)
    assert response.status_code == status
    assert "access-control-allow-origin" not in response.headers


def test_the_docs_describe_this_model_and_fetch_nothing_from_elsewhere(client):
    paths = client.get("/openapi.json").json()["paths"]
    assert list(paths) == ["/predict", "/health"]
    body = paths["/predict"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    assert list(body["properties"]) == ["text", "inputs", "reference_time", "threshold"]
    page = client.get("/docs").text
    assert "://" not in page
    assert [client.get(path).status_code for path in re.findall(r'(?:src|href)="(.*?)"', page)] == [200] * 3


def test_an_api_key():
    with serving(FakeNlu(), "sesame") as client:
        keys = ["", "sesame", "Bearer", "Bearer sesam", "Bearer é".encode(), "Bearer sesame"]
        asked = [client.post("/predict", json={"text": "a"}, headers={"Authorization": key}) for key in keys]
        assert [response.status_code for response in asked] == [401] * 5 + [200]
        assert [client.get(path).status_code for path in ("/health", "/docs", "/v1/models")] == [200, 200, 401]


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "0", "192.0.2.1", "shop.example", "localhost.shop.example"])
def test_any_other_address_needs_a_key(run, monkeypatch, host):
    monkeypatch.delenv(serve.KEY_VARIABLE, raising=False)
    monkeypatch.setattr(serve, "_bound_socket", lambda *_: pytest.fail("it went on to listen"))
    assert "needs an API key" in run("serve", "model", "--host", host).complaint
    assert "key is empty" in run("serve", "model", "--host", host, "--api-key", " ").complaint


def test_a_port_that_is_taken(run, client):
    assert "cannot listen" in run("serve", "model", "--port", client.base_url.port).complaint


def while_busy(client, model, bodies, expected_waiting):
    """The responses to `bodies` that arrive while the model works on an earlier request."""
    responder = model.responder
    responder.open.clear()
    responder.batches, checked = [], threading.Semaphore(0)
    model.preprocess = lambda text: checked.release() or text
    with ThreadPoolExecutor(len(bodies) + 1) as pool:
        pool.submit(client.post, "/predict", json={"text": "first"})
        assert responder.entered.wait(30)
        futures = [pool.submit(client.post, "/predict", json=body) for body in bodies]
        assert all(checked.acquire(timeout=30) for _ in range(1 + len(bodies)))
        assert client.get("/health").status_code == 200
        time.sleep(expected_waiting)
        responder.open.set()
        return [future.result() for future in futures]


def test_concurrent_requests_are_batched_and_each_has_its_own_outcome():
    bodies = [{"text": text} for text in [*"abcdef", "bad", "crash"]] + [{"text": "g", "threshold": 0.5}]
    with serving(model := FakeNlu()) as client:
        responses = while_busy(client, model, bodies, 0)
    assert max(map(len, model.responder.batches)) == 8
    assert [response.status_code for response in responses] == [200] * 6 + [400, 500, 200]
    answers = [response.json() for response in responses if response.is_success]
    assert [answer["echo"] for answer in answers] == list("abcdefg")
    assert [answer["options"]["threshold"] for answer in answers] == [None] * 6 + [0.5]


def test_a_small_batch_of_mixed_lengths_is_split_to_save_padding():
    lengths, batches = [30, 5, 6, 29, 5], []
    assert in_batches(lambda batch: batches.append(batch) or batch, lengths, int, 1024, most_padding=10) == lengths
    assert batches == [[5, 5, 6], [29, 30]]


@pytest.mark.parametrize(("limits", "wait", "refused"), [({"max_queue": 3}, 0, 2), ({"max_wait": 0.5}, 0.5, 4)])
def test_overload_gets_a_503_and_passes(limits, wait, refused):
    with serving(model := FakeNlu(), **limits) as client:
        responses = while_busy(client, model, [{"text": "a"}] * 4, wait)
        assert [response.headers["retry-after"] for response in responses if response.status_code == 503] == [
            "1"
        ] * refused
        assert client.post("/predict", json={"text": "a"}).status_code == 200


@pytest.mark.parametrize("log_text", [False, True])
def test_users_text_is_logged_only_on_request(capsys, monkeypatch, log_text):
    for logger in map(logging.getLogger, ("manyturn", "uvicorn", "asyncio", "manyturn.serve.text", "uvicorn.access")):
        for name in ("handlers", "propagate", "level"):
            monkeypatch.setattr(logger, name, getattr(logger, name))
    logs.configure_logging(log_text, access_log=False)
    with serving(FakeNlu()) as client:
        for text in ("my secret", "bad secret", "crash secret"):
            client.post(f"/predict?q={text}", json={"text": text})
    logged = capsys.readouterr().err
    assert "KeyError" in logged
    assert re.findall(r"(my|crash) secret", logged)[-2:] == (["my", "crash"] if log_text else [])
    assert log_text or "secret" not in logged


@pytest.fixture(scope="module")
def shop():
    """The bicycle assistant, with an action that counts its calls and waits while `free` is cleared."""
    calls, free = [], threading.Event()

    def book_bikes(shop, day, riders, helmets="no"):
        calls.append(riders)
        number = len(calls)
        assert free.wait(30)
        return {"reference": f"B{number}", "paid": float("nan"), "till": object()}

    options = {"schema": ROOT / "docs/examples/bikes.yaml", "actions": {"book_bikes": book_bikes}, "action_timeout": 60}
    with serving(open_model("tracker-base", "dialog-response", **options), "sesame") as client:
        client.headers["Authorization"] = "Bearer sesame"
        yield client, openai_client(client, "sesame"), calls, free


def confirmed(chat):
    messages = [{"role": "user", "content": "Book Gear Up for two riders on Friday"}]
    reply = chat.chat.completions.create(model="any", messages=messages, temperature=0.7, max_tokens=5)
    return [*messages, reply.choices[0].message, {"role": "user", "content": [{"type": "text", "text": "yes"}]}]


def test_a_retry_books_once_two_clients_twice_and_a_slow_action_holds_up_nobody(shop):
    client, chat, calls, free = shop
    first, second = confirmed(chat), confirmed(chat)
    with ThreadPoolExecutor() as pool:
        attempts = [pool.submit(chat.chat.completions.create, model="any", messages=first) for _ in range(2)]
        while not calls and not attempts[0].done():
            time.sleep(0.01)
        assert client.post("/predict", json={"text": "I need a bike in the north"}).json()["state"]
        assert not any(attempt.done() for attempt in attempts)
        free.set()
    replies = [attempt.result() for attempt in attempts]
    replies += [chat.chat.completions.create(model="any", messages=messages) for messages in (first, second)]
    assert [reply.manyturn["calls"][0]["result"]["reference"] for reply in replies] == ["B1", "B1", "B1", "B2"]
    assert calls == [2, 2]


def test_the_openai_client_streams_lists_models_and_reads_errors(shop):
    client, chat, _, _ = shop
    messages = [{"role": "developer", "content": "Be brief"}, {"role": "user", "content": "a bike in the north"}]
    chunks = list(chat.chat.completions.create(model="tested", messages=messages, stream=True))
    expected = client.post("/predict", json={"messages": messages[1:]}).json()
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == expected["response"]
    assert (chunks[-1].choices[0].finish_reason, chunks[-1].manyturn["state"]) == ("stop", expected["state"])
    assert [model.id for model in chat.models.list()] == [chat.models.retrieve("tested").id]
    with pytest.raises(openai.BadRequestError, match="last message must be"):
        chat.chat.completions.create(model="tested", messages=messages[:1])
    with pytest.raises(openai.AuthenticationError):
        openai_client(client, "wrong").models.list()


def test_a_request_cannot_name_code(shop, tmp_path):
    client, chat, _, _ = shop
    (tmp_path / "a.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    for option in ("actions", "schema", "db_dir", "action_timeout"):
        named = {option: str(tmp_path / "a.py")}
        assert cause(client.post("/predict", json={"text": "hi", **named}))[0] == 400
        assert chat.chat.completions.create(model="m", messages=[{"role": "user", "content": "hi"}], extra_body=named)
    assert not (tmp_path / "ran").exists()


def test_state_only_chooses_the_state_of_a_model_that_replies_by_default(monkeypatch):
    monkeypatch.setattr(opening, "tasks_of", lambda _: ["dialog-response", "dialog-state"])
    monkeypatch.setattr(opening, "open_model", lambda name, task, bf16: task)
    tasks = [open_pipeline("tracker-base", Namespace(state_only=only, bf16=False)) for only in (False, True)]
    assert tasks == ["dialog-response", "dialog-state"]


def test_the_command_imports_no_torch_and_stops_when_told():
    code = """
import sys, fake_models
from manyturn.scripts import main, serve
sys.modules["torch"] = sys.modules["transformers"] = None
serve.open_pipeline = lambda *_, **__: fake_models.FakeNlu()
main.main(["serve", "model", "--port", "0", "--api-key", "sesame"])
"""
    with subprocess.Popen(
        [sys.executable, "-c", code], cwd=ROOT / "tests", stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", server.stderr.readline())[0]
            key = {"Authorization": "Bearer sesame"}
            assert httpx.post(f"{url}/predict", json={"text": "a"}, headers=key, trust_env=False).json()["echo"] == "a"
        finally:
            server.terminate()
        assert server.stderr.read() == ""
