"""The sentences that an assistant's replies are made of. A service's `replies` can reword each."""

import re

from manyturn.errors import unknown
from manyturn.schema.document import Part

PLACEHOLDER = re.compile(r"\{(\w*)\}")
DEFAULT_REPLIES = {
    "greeting": "Hello.",
    "help": "I can help you {tasks}.",
    "ask_task": "What would you like to do?",
    "ask": "What is the {description}?",
    "ask_count": "How many {things}?",
    "ask_clause": "Please tell me {description}.",
    "choices": "The choices are {values}.",
    "not_listed": 'Sorry, I cannot find "{words}".',
    "suggest": "Did you mean {value}?",
    "unreadable": 'Sorry, I could not take "{words}" as the {description}.',
    "half_of_day": 'Is "{words}" am or pm?',
    "count": "I found {count} matches.",
    "offer": "How about {row}?",
    "no_match": "Sorry, I found nothing {details}.",
    "no_more": "Sorry, there is no other match.",
    "cannot_compare": "Sorry, I cannot compare them in that way.",
    "no_search": "Sorry, I cannot look that up at the moment.",
    "inform": "The {description} is {value}.",
    "inform_row": "For {row}, the {description} is {value}.",
    "no_total": "That is the price as listed, and I have not worked out a total.",
    "not_known": "I do not know the {description}.",
    "cannot_answer": "Sorry, I do not have that information.",
    "not_understood": "Sorry, I did not understand that.",
    "offer_intent": "Would you like to {task}?",
    "past_day": "Please note that {value} has already passed.",
    "confirm": "Just to confirm, you want to {task} {details}. Is that right?",
    "request_code": "(Request {code})",
    "need_yes": "I need a plain yes before I go ahead.",
    "not_done": "I have not gone ahead with that yet.",
    "ask_change": "What would you like to change?",
    "changed": "I now have {value} as the {description}.",
    "success": "That has gone through.",
    "cancelled": "That has been cancelled.",
    "simulated": "That is done, but only as a simulation: nothing real has happened.",
    "results": "The {details}.",
    "failure": "Sorry, that did not go through: {reason}.",
    "unsure": "Sorry, something went wrong, and I cannot tell whether that went through. I will not try it again.",
    "dropped": "All right, I will not go ahead with that.",
    "cannot_undo": "Sorry, I cannot do that to an earlier request.",
    "not_cancelled": "I have not cancelled anything.",
    "anything_else": "Is there anything else I can help with?",
    "goodbye": "Goodbye.",
}
# An assistant finds these values again in its own earlier replies, by the words before them.
_READ_BACK = {"offer": "row", "suggest": "value", "confirm": "details", "request_code": "code", "results": "details"}


def read_replies(part: Part) -> dict[str, str]:
    """A service's rewordings, by the name of the reply.

    Args:
        part: Its `replies` key.
    """
    replies = {}
    for name, entry in part.entries("replies as {name: wording}"):
        if name not in DEFAULT_REPLIES:
            raise entry.error(unknown("reply", name, DEFAULT_REPLIES))
        wording, allowed = entry.text(), PLACEHOLDER.findall(DEFAULT_REPLIES[name])
        if not wording:
            raise entry.error(f"the reply {name!r} is empty")
        used = PLACEHOLDER.findall(wording)
        if strays := [one for one in used if one not in allowed]:
            offered = " and ".join(f"{{{one}}}" for one in allowed) or "no placeholder"
            raise entry.error(f"the reply {name!r} has no {{{strays[0]}}}; it takes {offered}")
        if (needed := _READ_BACK.get(name)) and (used.count(needed) != 1 or wording.startswith(f"{{{needed}}}")):
            raise entry.error(f"the reply {name!r} must have {{{needed}}} once, after some words of its own")
        replies[name] = wording
    return replies
