"""The demo in a real browser."""

import argparse
import json
import os
import shutil
import socket
import subprocess
import sys
import time

import pytest
from playwright.sync_api import expect, sync_playwright
from support import ROOT, write_json

from manyturn.scripts import demo

ATTACK = '<img src=x onerror="window.hacked=1"> **bold** $$x$$'
QUIET = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def address(data_root, town, tmp_path_factory):
    turn = {"response": f"[value_name] {ATTACK}", "state": {"restaurant": {"food": "greek"}}}
    path = write_json(
        tmp_path_factory.mktemp("demo") / "p.json", {"test0": [turn] * 2, "test1": [turn] * 2, "test2": [turn]}
    )
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    models = [ROOT / "model_cards" / name for name in ("damd", "nlupp-hotels")]
    command = ["demo", *models, "--predictions", path, "--data-dir", town, "--port", str(port)]
    environment = os.environ | {"MANYTURN_DATA": str(data_root)}
    with subprocess.Popen([sys.executable, "-m", "manyturn.scripts", *command], env=environment) as process:
        while process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.3)
        assert process.poll() is None
        yield f"http://127.0.0.1:{port}"
        process.terminate()


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        (pytest.fail if os.environ.get("MANYTURN_REQUIRE_DATA") else pytest.skip)("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser, address):
    def visit(tab):
        page = browser.new_page()
        page.goto(address)
        page.get_by_role("tab", name=tab).click()
        return page

    return visit


def enter(page, label, text):
    page.get_by_label(label).fill(text)
    page.get_by_label(label).press("Enter")


def assert_shown_as_text(page, where):
    expect(page.locator(where)).to_contain_text(ATTACK)
    assert (page.locator(f"{where} img").count(), page.evaluate("window.hacked")) == (0, None)


def test_two_visitors_have_their_own_conversations(visit):
    first, second = visit("damd"), visit("damd")
    enter(first, "Your message", "I am looking for a cheap restaurant in the north.")
    expect(first.locator(".block.belief")).to_contain_text("Royal Spice", ignore_case=True)
    expect(first.locator(".block.belief")).to_contain_text("pricerange")
    enter(second, "Your message", ATTACK)
    assert_shown_as_text(second, ".block.transcript")
    enter(first, "Your message", "What is their phone number?")
    expect(first.locator(".block.transcript .assistant")).to_have_count(2)
    expect(first.locator(".block.transcript")).not_to_contain_text("hacked")
    expect(second.locator(".block.transcript .user")).to_have_count(1)


def test_a_call_is_shown_once_it_is_made(visit):
    page = visit("damd")
    enter(page, "Your message", "Book a table at the Golden Wok for four people on Friday at 7pm")
    expect(page.locator(".block.transcript .assistant")).to_have_count(1)
    expect(page.locator(".block.transcript .call")).to_have_count(0)
    enter(page, "Your message", "yes")
    expect(page.locator(".block.transcript .call")).to_contain_text("booktime='19:00'")


def test_intents_and_highlighted_slots(visit):
    page = visit("nlupp-hotels")
    enter(page, "Utterance", "Cancel my spa booking for Friday")
    expect(page.locator(".block.labels mark")).to_have_text("Friday")
    expect(page.locator(".block.labels table").first).to_contain_text("cancel")
    enter(page, "Utterance", ATTACK)
    assert_shown_as_text(page, ".block.labels")


def test_failed_dialogues(visit):
    page = visit("failed dialogues")
    expect(page.get_by_text("3 of 3 dialogues failed")).to_be_visible()
    expect(page.locator(".block.failure")).to_contain_text("miss the goal")
    page.get_by_role("combobox", name="Dialogue").click()
    page.get_by_role("option", name="test2").click()
    expect(page.locator(".block.failure")).to_contain_text("which train to ely")
    assert_shown_as_text(page, ".block.failure")


def test_the_failures_page_opens_any_file_that_can_be_scored(town, tmp_path):
    state = {"restaurant": {"food": "greek"}}
    records = [{"id": name, "state": [state] * turns} for name, turns in (("test0", 2), ("test1", 2), ("test2", 1))]
    path = tmp_path / "states.jsonl"
    path.write_text("\n".join(map(json.dumps, records)))
    parser = argparse.ArgumentParser()
    demo.add_arguments(parser)
    args = parser.parse_args(["--predictions", str(path), "--metric", "joint_goal_accuracy", "--data-dir", str(town)])
    assert "3 of 3 dialogues failed" in str(demo.build(args).get_config_file())
