"""How a simulated user finds a row, and asks about it."""

from manyturn.metrics.task_success.judging import tells
from manyturn.metrics.task_success.records import Values
from manyturn.modeling.simulation.pursuit import PATIENCE, Pursuit, Talk


def search(user: Pursuit, intent: str, preface: str) -> Talk:
    """Talk until the user settles on a row, or hears that there is none.

    Args:
        user: Their `row` is set if they find one.
        intent: The search.
        preface: Words to start with.
    """
    slots = list(user.task["constraints"])
    name = {user.key: user.wanted[user.key]} if user.key in slots else {}
    yield from user.begin(intent, name | user.some(slots), preface)
    wants_another, passed_over = "asks_for_another" in user.task["habits"], None
    on_offer: list[str] = []
    while user.row is None:
        heard, wanted = user.heard, {slot: user.wanted[slot] for slot in slots}
        untold = [slot for slot in slots if slot not in user.told]
        on_offer = heard.names or ([] if heard.denies or user.requested else on_offer)
        offered = next((row for row in on_offer if row != passed_over and user.rows(row, wanted)), None)
        asked = [slot for slot in user.requested if slot != user.key or name]
        is_about_the_search = not (heard.denies or offered or set(asked) & user.task["arguments"].keys())
        if user.hears_of_no_match():
            if not user.will_change(slots):
                return
            yield from user.change_mind("change")
        elif user.hears_of_another_task(user.service.intents):
            yield from user.begin_again(intent, wanted)
        elif asked and is_about_the_search:
            yield from user.answer(asked)
        elif untold and not heard.denies:
            yield from user.inform(user.some(untold, least=1))
        elif offered and user.will_change(slots):
            yield from user.change_mind("change")
        elif offered and wants_another and user.count(wanted) > len(user.rows(offered, wanted)):
            wants_another, passed_over = False, offered
            yield from user.say(user.speaker.stock("another"))
        elif offered:
            user.row = offered
        elif heard.denies or set(on_offer) - {passed_over} or not user.count(wanted):
            yield from _put_right(user, intent, wanted, on_offer)
        elif name:  # a reply need not repeat the name that the user gave
            user.row = name[user.key]
        elif user.setbacks % 2:
            yield from user.begin_again(intent, wanted)
        else:
            user.setback()
            yield from user.say(user.speaker.stock("another" if passed_over else "suggest"))


def _put_right(user: Pursuit, intent: str, wanted: Values, on_offer: list[str]) -> Talk:
    """Answer an offer that is not what was wanted, or a denial that rests on a misunderstanding."""
    user.setback()
    unmet = {slot: value for slot, value in wanted.items() if on_offer and not user.rows(on_offer[0], {slot: value})}
    again = unmet or user.misread(wanted)
    unwanted = user.strays(user.service.state_slots, intent) if user.heard.denies else []
    yield from user.inform(again if again or unwanted else wanted, "correct", unwanted)


def ask_questions(user: Pursuit, preface: str = "") -> Talk:
    """Talk until each of a `user`'s questions about their row is answered, starting with the words in `preface`."""
    while user.unanswered and user.row:
        asks = user.unanswered
        yield from user.say(preface, user.speaker.ask(asks), asks=asks)
        is_about_it = not user.heard.names or user.row in user.heard.names
        rows = user.rows(user.row, user.task["constraints"])
        answered = [slot for slot in asks if is_about_it and tells(user.reader, user.heard, user.service, slot, rows)]
        user.unanswered = [slot for slot in asks if slot not in answered]
        if not answered:
            user.setback()
        preface = user.speaker.point_to(user.row) if not is_about_it or user.setbacks == PATIENCE else ""
