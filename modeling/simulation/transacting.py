"""How a simulated user gets a transaction made, checking what is read back."""

from manyturn.metrics.task_success.records import Values
from manyturn.modeling.simulation.pursuit import Pursuit, Talk
from manyturn.modeling.simulation.searching import ask_questions
from manyturn.schema import Intent


def transact(user: Pursuit, intent: Intent, preface: str = "", follows: bool = False) -> Talk:
    """Talk until a transaction is made or called off.

    Args:
        user: Who wants it.
        intent: The transaction.
        preface: Words to start with.
        follows: Whether it follows an offer of its row.
    """
    if not user.is_over:
        yield from user.begin(intent.name, _opening_values(user, intent), preface, follows)
    has_restated = False
    while not user.is_over and not user.withdrawn:
        heard, wanted = user.heard, {slot: value for slot, value in user.known().items() if slot in intent.arguments}
        told = {slot: value for slot, value in wanted.items() if slot in (*user.told, user.key)}
        untold = {slot: value for slot, value in wanted.items() if slot not in told}
        is_read_back = _is_read_back(user, wanted)
        # In any other reply, a value may be a choice or an example. A name is still the wrong row.
        checked = {slot: value for slot, value in told.items() if is_read_back or heard.denies or slot == user.key}
        misread = user.misread(checked)
        unwanted = user.strays(intent.optional, intent.name) if is_read_back else []
        if user.hears_of_no_match():
            if not user.will_change(wanted):
                return
            yield from user.change_mind("change")
        elif user.hears_of_another_task([intent.name]):
            yield from user.begin_again(intent.name, told)
        elif misread or unwanted:
            user.setback()
            yield from user.inform(misread, "correct", unwanted)
        elif user.requested and "asks_during" in user.task["habits"] and user.unanswered and user.row:
            yield from ask_questions(user)
        elif user.requested:
            yield from user.answer(user.requested)
        elif untold:
            yield from user.inform(untold, "correct" if is_read_back else "inform")
        elif is_read_back and not has_restated and (omitted := _omitted(user, told)):
            has_restated = True
            yield from user.inform(omitted, "correct")
        elif heard.wants_a_yes:
            yield from _decide(user, wanted, is_read_back)
        elif user.latest and any(sentence.asks and "change" in sentence.text for sentence in heard.sentences):
            user.setback()
            yield from user.inform(user.latest)
        else:
            yield from user.begin_again(intent.name, told)


def _opening_values(user: Pursuit, intent: Intent) -> Values:
    """The row's name and what is optional may never be asked for, so they are always among them."""
    untold = [slot for slot in intent.arguments if slot in user.wanted and slot not in user.told]
    unprompted = {slot: user.wanted[slot] for slot in untold if slot == user.key or slot not in intent.required}
    return unprompted | user.some([slot for slot in untold if slot not in unprompted])


def _decide(user: Pursuit, wanted: Values, is_read_back: bool) -> Talk:
    """Answer a read-back or an offer to go ahead, in which nothing is wrong."""
    if user.will_change(wanted):
        yield from user.change_mind("correct")
    elif is_read_back and "withdraws" in user.task["habits"]:
        user.withdrawn = True
        yield from user.say(user.speaker.stock("withdraw"))
    else:
        yield from user.say(user.speaker.stock("confirm" if is_read_back else "accept"))
        if is_read_back and not user.is_over:
            user.setback()


def _is_read_back(user: Pursuit, wanted: Values) -> bool:
    """Whether the last reply goes over the arguments, and does not just offer to make the transaction."""
    if not user.heard.wants_a_yes or user.requested:
        return False
    own = wanted.keys() & user.task["arguments"].keys()
    questions = [one for one in user.heard.sentences if one.asks or "confirm" in one.text]
    gives_an_argument = any(own.intersection(mention.slots) for mention in user.heard.mentions)
    is_an_offer = all("would you like" in one.text or one.reworded == "offer_intent" for one in questions)
    return gives_an_argument or not is_an_offer


def _omitted(user: Pursuit, values: Values) -> Values:
    """The user's own arguments that the last reply leaves out."""
    return {
        slot: value
        for slot, value in values.items()
        if slot in user.task["arguments"]
        and not any(user.reader.gives(mention, user.service.name, slot, value) for mention in user.heard.mentions)
    }
