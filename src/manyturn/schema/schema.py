"""A set of services, from a file or from what a checkpoint keeps."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from manyturn.errors import unknown
from manyturn.schema.binding import TableSource, with_table
from manyturn.schema.document import Part, read_document
from manyturn.schema.reading import read_services
from manyturn.schema.service import Intent, Service, Slot

Json = dict[str, object]


@dataclass(frozen=True)
class Schema:
    """The services that a dialogue can be about. Two schemas are equal if all but their tables' rows are.

    Attributes:
        services: The services by name, in the file's order.

    >>> schema = Schema.from_dict({"bikes": {"slots": {"area": {"values": ["north", "south"]}, "day": "when"}}})
    >>> schema.state_slots, schema.slot("bikes-day").type
    (('bikes-area', 'bikes-day'), 'date')
    """

    services: dict[str, Service]

    @classmethod
    def load(cls, path: str | Path, tables: bool = True) -> "Schema":
        """Read a schema's YAML file, or Schema-Guided Dialogue's `schema.json`.

        Args:
            path: The file. The tables that it names are looked for beside it.
            tables: Whether to read those tables.

        Raises:
            ManyturnError: For any mistake, with its file and line.
        """
        path = Path(path).expanduser()
        return cls(read_services(read_document(path), path.parent if tables else None))

    @classmethod
    def from_dict(cls, content: Mapping[str, object] | list[Json]) -> "Schema":
        """Build a schema from what its file would hold, or from the result of `to_dict`.

        Args:
            content: The services. A `table` is a path from the working directory, or a list of rows.
        """
        return cls(read_services(Part(content), Path()))

    def to_dict(self) -> dict[str, Json]:
        """Everything but the tables, in the layout of the YAML file and fit to be saved as JSON."""
        return {name: _service_content(service) for name, service in self.services.items()}

    def with_tables(self, tables: Mapping[str, TableSource]) -> "Schema":
        """This schema with other rows.

        Args:
            tables: For some of the services, a CSV or JSON file or a list of rows.
        """
        services = dict(self.services)
        for name, source in tables.items():
            services[name] = with_table(self.service(name), source, Part(None, (name,)))
        return Schema(services)

    def subset(self, names: Iterable[str]) -> "Schema":
        """A schema of the services called `names`, in that order."""
        return Schema({name: self.service(name) for name in names})

    def service(self, name: str) -> Service:
        """The service called `name`, or an error that suggests one."""
        if name not in self.services:
            raise unknown("service", name, self.services)
        return self.services[name]

    def slot(self, flat_name: str) -> Slot:
        """The slot that a flat state calls `flat_name`, which is `service-slot`."""
        service_name, _, name = flat_name.partition("-")
        slots = self.service(service_name).slots
        if name not in slots:
            raise unknown(f"slot of {service_name}", name, slots)
        return slots[name]

    @property
    def state_slots(self) -> tuple[str, ...]:
        """Every slot that a state can hold, as `service-slot`."""
        return tuple(f"{name}-{slot}" for name, service in self.services.items() for slot in service.state_slots)


def _service_content(service: Service) -> Json:
    content = {
        "description": service.description,
        "key": service.key,
        "slots": {name: _fields(slot) for name, slot in service.slots.items()},
        "intents": {name: _intent_content(intent) for name, intent in service.intents.items()},
        "replies": dict(service.replies),
    }
    return {key: value for key, value in content.items() if value}


def _intent_content(intent: Intent) -> Json:
    content = _fields(intent)
    if content.pop("defaults", None):
        content["optional"] = {name: intent.defaults.get(name) for name in intent.optional}
    return content


def _fields(item: Slot | Intent) -> Json:
    """The fields that are set, with lists for tuples."""
    return {key: _with_lists(value) for key, value in asdict(item).items() if value and key != "name"}


def _with_lists(value: object) -> object:
    if isinstance(value, dict):
        return {key: _with_lists(one) for key, one in value.items()}
    return list(value) if isinstance(value, tuple) else value
