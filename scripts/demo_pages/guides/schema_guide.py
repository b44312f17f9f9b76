"""What the guides to an assistant and to a tracker share."""

import functools
import html
import itertools
from collections.abc import Iterable, Iterator, Sequence

from manyturn.assistant.values import spoken
from manyturn.assistant.wording import listing
from manyturn.errors import ManyturnError
from manyturn.modeling.inference.messages import Message
from manyturn.modeling.simulation.systems import schema_of
from manyturn.nlu.values import read_moment
from manyturn.schema import Database, Intent, Service
from manyturn.schema.service import in_words
from manyturn.scripts.demo_pages.conversations import Reply, Turn
from manyturn.scripts.demo_pages.guides.guide import Guide, replies_of
from manyturn.scripts.demo_pages.guides.sentences import Request, Sentences
from manyturn.scripts.demo_pages.markup import heading, paragraph, prose, table
from manyturn.scripts.demo_pages.models import SAMPLE_SCHEMA, Served
from manyturn.scripts.demo_pages.parts import MOST_EXAMPLES
from manyturn.states import State

ROWS_SHOWN = 5
_MOST_NAMED = 7  # services or tasks in a sentence
_MOST_TRIED = 8  # intents


class SchemaGuide(Guide):
    """Makes its examples from the model's schema, and tries the first ones on the model.

    Args:
        served: The model.
    """

    def __init__(self, served: Served) -> None:
        super().__init__(served)
        self.schema = schema_of(self.pipeline, None)
        moment = self.pipeline.default_options.get("reference_time")
        self.database = Database(self.schema, read_moment(moment) if moment else None)
        self.sentences = {name: Sentences(service, self.database) for name, service in self.schema.services.items()}

    def details(self) -> str:
        services = self.schema.services.values()
        tasks = [
            (service.name, self.sentences[service.name].wording.task(name), ", ".join(intent.required))
            for service in services
            for name, intent in service.intents.items()
        ]
        slots = [
            (service.name, name, slot.description, ", ".join(self.sentences[service.name].values(name, {})))
            for service in services
            for name, slot in service.slots.items()
        ]
        found = table("Tasks", ("service", "task", "needs"), tasks, "The schema lists none.")
        found += table("Slots", ("service", "slot", "meaning", "for example"), slots)
        if self.served.has_sample_schema:
            found += heading("Make your own")
            found += prose("This file is the whole assistant. Save it, change it, and run `manyturn demo FILE.yaml`.")
            found += f"<pre>{html.escape(SAMPLE_SCHEMA.read_text(encoding='utf-8'))}</pre>"
        return found

    @functools.cached_property
    def openers(self) -> list[str]:
        """A first message for each of a few intents, which the model understands. The services take turns."""
        by_service = [
            [(one, intent) for intent in self.working_intents(one.service)] for one in self.sentences.values()
        ]
        intents = filter(None, itertools.chain(*itertools.zip_longest(*by_service)))
        found = (
            next(self.understood([], sentences.service.name, sentences.requests(intent)), None)
            for sentences, intent in itertools.islice(intents, _MOST_TRIED)
        )
        return list(itertools.islice(filter(None, found), MOST_EXAMPLES))

    def working_intents(self, service: Service) -> list[Intent]:
        """Those of a `service`'s intents that a visitor can get somewhere with."""
        return list(service.intents.values())

    def understood(self, messages: list[Message], service: str, requests: Iterable[Request]) -> Iterator[str]:
        """Those `requests` that fill their slots of a `service` when said after `messages`. No action is called."""
        for text, slots in requests:
            try:
                state = self.pipeline([*messages, {"role": "user", "content": text}])["state"]
            except ManyturnError:
                continue
            if slots <= state.get(service, {}).keys():
                yield text

    def panel(self, turns: Sequence[Turn]) -> str:
        state = last_reply(turns).state
        several = len(self.schema.services) > 1
        rows = [
            (service, slot, self.value(service, slot, value))[not several :]
            for service, slots in state.items()
            for slot, value in slots.items()
        ]
        headers = ("service", "slot", "value")[not several :]
        empty = "Empty. The state holds what you have asked for in the task at hand, as values of named slots."
        return table("State", headers, rows, empty) + self.rows(state, turns)

    def value(self, service: str, slot: str, value: str) -> str:
        """A state's `value` as a reply would say it."""
        own = self.schema.services.get(service)
        return spoken(own.slots[slot], value) if own and slot in own.slots else value

    def rows(self, state: State, turns: Sequence[Turn]) -> str:
        """The matching rows of each service in the `state`, or at first those of the only table."""
        tabled = self.tabled_services()
        shown = [service for service in tabled if service.name in state or len(tabled) == 1]
        if tabled and not shown:
            return heading("Matching rows") + paragraph("They appear once you ask for something.", kind="quiet")
        return "".join(self._matches(service, state.get(service.name, {})) for service in shown)

    def tabled_services(self) -> list[Service]:
        """The services whose rows come from a table."""
        return [service for service in self.schema.services.values() if service.table is not None]

    def subjects(self) -> str:
        """What the schema is about, in a few words."""
        return short_list([in_words(name) for name in self.schema.services], "and")

    def _matches(self, service: Service, values: dict[str, str]) -> str:
        wanted = {slot: value for slot, value in values.items() if slot in service.slots}
        count, rows = self.database.count(service.name, wanted), self.database.query(service.name, wanted, ROWS_SHOWN)
        slots = sorted(service.slots.values(), key=lambda slot: slot.name != service.key)
        columns = {slot.column: slot.name for slot in slots if slot.column}
        name = f" in {service.name}" if len(self.schema.services) > 1 else ""
        title = f"Matching rows{name}: {count:,} of {len(service.table or ()):,}"
        cells = [[row[slot] for slot in columns.values()] for row in rows]
        more = paragraph(f"These are the first {ROWS_SHOWN}.", kind="quiet") if count > ROWS_SHOWN else ""
        return table(title, list(columns), cells, "No row meets the state.", "rows") + more


def last_reply(turns: Sequence[Turn]) -> Reply:
    """The model's latest reply in `turns`, or an empty one."""
    return next(reversed(replies_of(turns)), Reply())


def short_list(items: Sequence[str], joiner: str) -> str:
    """The first few `items` as a sentence lists them, with the `joiner` before the last."""
    rest = ["more"] if len(items) > _MOST_NAMED + 1 else items[_MOST_NAMED:]
    return listing([*items[:_MOST_NAMED], *rest], joiner)
