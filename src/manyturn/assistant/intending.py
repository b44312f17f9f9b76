"""The intent that a message asks for without using its verb."""

from collections.abc import Set

from manyturn.assistant import cues
from manyturn.assistant.grounding import Grounding
from manyturn.assistant.rows import transactions
from manyturn.assistant.words import stems

# What each sign of an intent is worth. An untuned tracker only settles what the words leave open.
_TRACKED, _NOUN, _SLOT_WORD, _VALUE, _ALL_VALUES, _BACKING_OUT = 1, 4, 2, 4, 6, 7


def implied_intent(grounding: Grounding, acts: Set[str], has_questions: bool) -> str | None:
    """The intent that the tracker newly heard, if the words bear it out, or else the one that they suggest.

    Args:
        grounding: The message.
        acts: What the tracker says that the user did.
        has_questions: Whether the message asks about any slot.
    """
    service, topic, text, stated = grounding.service, grounding.topic, grounding.text, grounding.stated
    heard = _newly_heard(grounding, acts)
    is_searching = heard is not None and not service.intents[heard].transactional
    if is_searching and topic.intent is None and topic.finished is None and stems(text) & grounding.names.vocabulary:
        return heard  # even by a question, such as "What is your cheapest?"
    is_on_topic = bool(stated or stems(text) & grounding.names.topical)
    is_aside = cues.is_question(text) or grounding.asked is not None
    if (has_questions and not stated) or (is_aside and not is_on_topic) or grounding.free_answer:
        return None
    # Giving the task in hand what it takes does not start another.
    if topic.intent in transactions(service) and stated.keys() <= set(service.intents[topic.intent].arguments):
        return heard if not stated and "inform_intent" in acts else None
    if topic.intent is not None or is_searching:
        return heard
    if not stated and not cues.wishes(text) and (cues.is_finished(text) or cues.has_thanks(text)):
        return None
    return _best_supported(grounding, heard) or _only_task(grounding)


def _newly_heard(grounding: Grounding, acts: Set[str]) -> str | None:
    name, before = grounding.service.name, grounding.memory.tracked
    heard = grounding.tracked["intents"].get(name)
    is_new = "inform_intent" in acts or before is None or heard != before["intents"].get(name)
    return heard if is_new and heard in _possible(grounding) else None


def _possible(grounding: Grounding) -> list[str]:
    """To speak of "my membership" is not to cancel it."""
    regrets = cues.regrets(grounding.text)
    return [name for name in grounding.service.intents if regrets or not grounding.names.undoes(name)]


def _best_supported(grounding: Grounding, heard: str | None) -> str | None:
    service, names, stated = grounding.service, grounding.names, grounding.stated.keys()
    only_transacts = len(transactions(service)) == len(service.intents)  # otherwise values mostly start a search
    scores = {}
    possible = _possible(grounding)
    for name in possible:
        slots = set(service.intents[name].arguments)
        scores[name] = _TRACKED * (name == heard) + _NOUN * names.hints(name, possible, grounding.text)
        scores[name] += _ALL_VALUES * (len(stated) > 1 and stated <= slots)
        scores[name] += _BACKING_OUT * ("cancel" in names.verbs(name) and cues.backs_out(grounding.text))
        if only_transacts:
            words = stems(grounding.text) & frozenset().union(*map(names.of_slot, slots)) - names.general
            scores[name] += _SLOT_WORD * len(words) + _VALUE * len(stated & slots)
    best = [name for name, score in scores.items() if score and score == max(scores.values())]
    return best[0] if len(best) == 1 else None


def _only_task(grounding: Grounding) -> str | None:
    """The intent that naming the service asks for, as "a taxi, please" does."""
    service, text = grounding.service, grounding.text
    is_over = grounding.topic.finished is not None and not cues.wishes(text)
    if grounding.stated or is_over or not grounding.names.topical_words(text):
        return None
    tasks = [name for name in service.intents if not grounding.names.undoes(name)]
    searches = [name for name in tasks if name not in transactions(service)]
    return (searches or tasks)[0] if len(searches or tasks) == 1 else None
