"""The demo in a real browser. Its servers run in this process, so that a test can hold a reply back."""

import argparse
import os
import re
import shutil
import threading
from collections import OrderedDict
from contextlib import closing

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright
from support import ROOT, write_json

from manyturn import sources
from manyturn.scripts import demo
from manyturn.scripts.demo_pages.guides.guide import Guide

MARKUP = '<img src=x onerror="window.hacked=1"> **bold** $$x$$ ${1} &amp;'
QUIET = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
PATIENCE = 60  # seconds, which only a failing test waits for
BIKES, NORTH = "Bicycle hire", "I need a bike in the north"
BOOKING = "Book Gear Up for two riders on Friday"
expect.set_options(timeout=PATIENCE * 1000)


def serve(*arguments):
    parser = argparse.ArgumentParser()
    demo.add_arguments(parser)
    args = parser.parse_args(list(map(str, arguments)))
    app = demo.build(args)
    demo.launch(app, args)
    return app


@pytest.fixture(scope="module")
def address(data_root, town, tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    thai, greek = ({"restaurant": {"food": food, "pricerange": "cheap"}} for food in ("thai", "greek"))
    predictions = {
        "test0": [{"response": f"[name] [phone] [ref] {MARKUP}", "state": thai}, {"response": "done", "state": thai}],
        "test1": [{"response": "[name] [phone]", "state": greek}, {"response": "[ref]", "state": greek}],
        "test2": [{"response": "when?", "state": {"train": {"day": "friday"}}}],
    }
    models = ["tracker-base", *(ROOT / "model_cards" / name for name in ("damd", "babi-pointer", "nlupp-hotels"))]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MANYTURN_DATA", str(data_root))
        patch.setattr(sources, "cache_folder", lambda: folder)
        scored = ["--predictions", write_json(folder / "p.json", predictions), "--data-dir", town]
        with closing(serve(*models, *scored)) as app:
            yield app.local_url


@pytest.fixture(scope="module")
def browser(data_root):
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        (pytest.fail if os.environ.get("MANYTURN_REQUIRE_DATA") else pytest.skip)("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


class Visitor:
    """A browser of its own. Everything that it looks for is in the open tab."""

    def __init__(self, browser, address, **options):
        self.page = page = browser.new_context(**options).new_page()
        self.requests = []
        page.set_default_timeout(PATIENCE * 1000)
        page.on("request", lambda request: self.requests.append(request.url))
        page.goto(address)
        self.tab = tab = page.get_by_role("tabpanel")
        self.box, self.notice = tab.get_by_role("textbox"), tab.locator(".notice [role=status]")
        self.said, self.replies = tab.get_by_test_id("user"), tab.get_by_test_id("bot")
        self.examples, self.panel = tab.locator(".examples").get_by_role("button"), tab.locator(".block.panel")
        expect(self.examples.first).to_be_visible()

    def open(self, name):
        self.page.get_by_role("tab", name=name).click()
        expect(self.page.get_by_role("tab", name=name)).to_have_attribute("aria-selected", "true")
        return self

    def afresh(self, name=BIKES):
        self.open(name).tab.get_by_role("button", name="Start again").click()
        expect(self.said).to_have_count(0)
        expect(self.notice).to_have_text("")
        return self

    def type(self, text):
        self.box.fill(text)
        self.box.press("Enter")

    def say(self, text, reply=""):
        count = self.said.count()
        self.type(text)
        self._await(count, reply)

    def click(self, example, reply=""):
        count = self.said.count()
        self.examples.filter(has_text=example).click()
        self._await(count, reply)

    def _await(self, count, reply):
        expect(self.said).to_have_count(count + 1)
        expect(self.notice).to_have_text("")
        expect(self.replies.last).to_contain_text(reply)


@pytest.fixture(scope="module")
def visitor(browser, address):
    """Loading the page takes longer than most tests, so they share one."""
    return Visitor(browser, address)


@pytest.fixture
def gate(monkeypatch):
    """Replies are held back while this is clear."""
    gate, respond = threading.Event(), Guide.respond
    monkeypatch.setattr(Guide, "respond", lambda *arguments: gate.wait(PATIENCE) and respond(*arguments))
    yield gate
    gate.set()


def test_each_tab_says_what_it_is_and_has_examples(visitor, address):
    for name, what in {BIKES: "book bicycles", "damd": "book a room", "babi": "bAbI", "nlupp": "40 intents"}.items():
        introduction = visitor.open(name).tab.locator(".block.introduction")
        expect(introduction).to_contain_text(re.compile(f"What it is.*{what}.*What it cannot do"))
        expect(visitor.examples.nth(1)).to_be_visible()
        expect(visitor.box).to_have_accessible_name(re.compile("Your message|Utterance"))
    assert [url for url in visitor.requests if not url.startswith((address, "data:", "blob:"))] == []


def test_clicking_examples_leads_to_a_booking_with_its_state_rows_and_call(visitor):
    visitor.afresh().click("find a bicycle shop", "How about Spokes")
    expect(visitor.panel.get_by_role("region", name="State")).to_contain_text("areanorth")
    expect(visitor.panel.get_by_role("region", name="Matching rows: 2 of 5")).to_contain_text("Hill Toppers")
    for example, reply in {"book bicycles": "Which day", "Friday": "How many", "4": "Just to confirm"}.items():
        visitor.click(example, reply)
    expect(visitor.panel).not_to_contain_text("book_bikes")
    visitor.click("Yes", "simulation")
    expect(visitor.replies.nth(-2)).to_contain_text("book_bikes(shop='Spokes'")
    expect(visitor.panel.get_by_role("region", name="Calls")).to_contain_text("riders=4")


def test_babi_is_explained_and_its_newest_reply_is_in_view_after_seven_turns(visitor):
    expect(visitor.afresh("babi").panel).to_contain_text(re.compile("Fixed wording.*Silences.*api_call"))
    visitor.click("hello", "what can i help")
    visitor.click("with italian food", "i'm on it")
    visitor.say("", "let me look")
    visitor.click("say nothing", "api_call italian rome four cheap")
    visitor.examples.filter(has_text="made-up search results").click()
    expect(visitor.replies.last).to_contain_text("R_rating 8")
    visitor.click("say nothing", "resto_rome_cheap_italian_8stars")
    visitor.click("let's do it", "reservation")
    visitor.click("address", "8stars_address")
    expect(visitor.replies.last).to_be_in_viewport(ratio=0.95)
    expect(visitor.said.first).not_to_be_in_viewport()


def test_what_is_typed_or_sent_while_a_reply_is_pending_is_kept(visitor, gate):
    visitor.afresh().type(NORTH)
    expect(visitor.notice).to_contain_text("Waiting")
    visitor.type("anything else?")
    expect(visitor.said).to_have_text([NORTH, "anything else?"])
    visitor.box.fill("half a tho")
    gate.set()
    expect(visitor.replies).to_have_text([re.compile("Spokes"), re.compile("The Chain Gang")])
    expect(visitor.notice).to_have_text("")
    expect(visitor.box).to_have_value("half a tho")


def test_starting_again_while_a_reply_is_pending(visitor, gate):
    visitor.afresh().type(NORTH)
    expect(visitor.notice).to_contain_text("Waiting")
    visitor.afresh()
    gate.set()
    visitor.say("What can you do?", "I can help")
    expect(visitor.said).to_have_count(1)
    expect(visitor.replies).to_have_count(1)
    expect(visitor.panel.get_by_role("region", name="State")).to_have_count(0)


def test_a_multiwoz_model_refuses_tool_messages_and_blank_lines(visitor):
    visitor.afresh("damd")
    for line, reason in {"/tool x": "/tool is for bAbI models", "  ": "blank"}.items():
        visitor.type(line)
        expect(visitor.notice).to_contain_text(reason)
    visitor.say("I am looking for a cheap restaurant in the north.")
    expect(visitor.said).to_have_count(1)
    expect(visitor.panel).to_contain_text("royal spice")


def test_two_visitors_have_their_own_conversations_in_which_text_stays_text(visitor, phone):
    visitor.afresh().say(MARKUP)
    phone.afresh().say(NORTH)
    visitor.say("hello")
    expect(visitor.said).to_have_text([MARKUP, "hello"])
    expect(phone.said).to_have_text([NORTH])
    assert (visitor.tab.get_by_role("log").locator("img, strong").count(), visitor.page.evaluate("window.hacked")) == (
        0,
        None,
    )


@pytest.fixture(scope="module")
def phone(browser, address):
    return Visitor(browser, address, viewport={"width": 375, "height": 700}, color_scheme="dark")


def open_on_a_phone(phone, name):
    phone.page.set_viewport_size({"width": 1280, "height": 700})  # a narrow page has its tabs in a menu
    phone.open(name).page.set_viewport_size({"width": 375, "height": 700})


CONTRAST = """element => {
  const channels = colour => colour.match(/[\\d.]+/g).map(Number);
  const linear = value => (value /= 255) <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4;
  const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
  let behind = element;
  while (channels(getComputedStyle(behind).backgroundColor)[3] === 0) behind = behind.parentElement;
  const both = [getComputedStyle(element).color, getComputedStyle(behind).backgroundColor].map(channels).map(light);
  return Math.max(...both) / Math.min(...both);
}"""


def test_tables_can_be_reached_on_a_phone(phone):
    for name in ("damd", "Failed"):
        open_on_a_phone(phone, name)
        if name == "damd":
            phone.say("I need a cheap hotel in the north")
            expect(phone.replies.last).to_be_in_viewport(ratio=0.95)
        for cell in (phone.tab.get_by_role("region").last.locator("td").last, phone.tab.locator("th:visible").last):
            cell.scroll_into_view_if_needed()
            expect(cell).to_be_in_viewport(ratio=0.95)
        assert phone.page.evaluate("document.documentElement.scrollWidth") <= 375


def test_slots_can_be_read_in_dark_mode(phone):
    open_on_a_phone(phone, "nlupp")
    phone.examples.filter(has_text="2 rooms").click()
    expect(phone.tab.get_by_role("region", name="Intents")).to_contain_text("booking")
    expect(phone.tab.get_by_role("region", name="Slots")).to_contain_text(
        re.compile(r"date_from10 March10 March 20\d\d")
    )
    marked = phone.tab.locator(".block.marked")
    for words in ("10 March", "date_from", "adults", "rooms"):
        assert marked.get_by_text(words, exact=True).first.evaluate(CONTRAST) >= 4.5
    phone.type(MARKUP)
    expect(marked).to_contain_text("<img src=x")
    assert phone.page.evaluate("window.hacked") is None


def test_failures_are_counted_filtered_and_explained(visitor):
    tab = visitor.open("Failed").tab
    failure = tab.locator(".block.failure")

    def choose(label, option):
        tab.get_by_label(label, exact=True).click()
        visitor.page.get_by_role("option", name=option).click()

    expect(tab).to_contain_text("3 of 3 dialogues failed")
    expect(tab.locator(".block.counts tr").last).to_have_text("(all)321")
    choose("Domain", "train: 1")
    expect(failure).to_contain_text("test2 (1 of 1)")
    choose("Domain", "restaurant: 2")
    expect(failure).to_contain_text("test0 (1 of 2)")
    tab.get_by_role("button", name="Next").click()
    expect(failure).to_contain_text("test1 (2 of 2)")
    choose("Reason", "reference before the booking: 1")
    expect(failure).to_contain_text("the reference at turn 0 comes before the booking, which is made at turn 1")
    expect(failure.get_by_role("region", name="The user's goal")).to_contain_text("food=thai")
    expect(failure.locator("tr.marked")).to_contain_text(MARKUP)


def test_a_conversation_outlasts_the_connection_the_page_and_the_server(browser, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "cache_folder", lambda: tmp_path)
    ledger, actions = tmp_path / "ledger", tmp_path / "actions.py"
    actions.write_text(f"def book_bikes(**slots):\n    print(slots, file=open({str(ledger)!r}, 'a'), flush=True)\n")
    with closing(serve("--actions", actions)) as app:
        visitor, port = Visitor(browser, app.local_url), app.server_port
        visitor.say(BOOKING, "Just to confirm")
        visitor.page.context.set_offline(True)
        visitor.type("yes")
        expect(visitor.page.get_by_text("Connection to the server was lost")).to_be_visible()
        visitor.box.fill("half a tho")
        visitor.page.context.set_offline(False)
        expect(visitor.replies.last).to_contain_text("That has gone through")
        expect(visitor.box).to_have_value("half a tho")
    monkeypatch.setattr("manyturn.assistant.actions._requests", OrderedDict())  # as in a new process
    with closing(serve("--actions", actions, "--port", port)):
        visitor.say("yes")
        visitor.page.reload()
        expect(visitor.said).to_have_text([BOOKING, "yes", "yes"])
    assert len(ledger.read_text().splitlines()) == 1
    with closing(serve(ROOT / "model_cards/babi-pointer", "--port", port)):
        visitor.type("one more")  # on the page of the earlier model
        expect(visitor.tab).to_contain_text("bAbI")
        visitor.say("hello", "what can i help")
        expect(visitor.said).to_have_text(["hello"])


@pytest.mark.parametrize("headers", [{"Host": "rebound.example"}, {"Origin": "https://elsewhere.example"}])
def test_the_pages_of_other_sites_are_refused(address, headers):
    assert httpx.get(f"{address}config", trust_env=False).status_code == 200
    assert httpx.get(f"{address}config", headers=headers, trust_env=False).status_code == 403
