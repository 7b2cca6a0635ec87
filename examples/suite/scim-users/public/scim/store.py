"""Users, in memory. Requests arrive on many threads."""

import threading
import uuid
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone

from .errors import ScimError


def now():
    return datetime.now(timezone.utc).isoformat(timespec="milliseconds")


@dataclass(frozen=True)
class Record:
    id: str
    attributes: dict
    revision: int = 1
    created: str = field(default_factory=now)
    modified: str = field(default_factory=now)

    @property
    def version(self):
        return f'W/"{self.revision}"'


class Store:
    def __init__(self):
        self._records = {}
        self._lock = threading.RLock()

    def all(self):
        with self._lock:
            return list(self._records.values())

    def get(self, user_id, if_match=None):
        with self._lock:
            record = self._records.get(user_id)
        if record is None:
            raise ScimError(404, f"no user has the id {user_id}")
        if if_match not in (None, "*", record.version):
            raise ScimError(412, "the user has changed since it was read")
        return record

    def create(self, attributes):
        with self._lock:
            return self._save(Record(str(uuid.uuid4()), attributes))

    def replace(self, user_id, attributes, if_match=None):
        with self._lock:
            record = self.get(user_id, if_match)
            return self._save(replace(record, attributes=attributes, revision=record.revision + 1, modified=now()))

    def delete(self, user_id, if_match=None):
        with self._lock:
            del self._records[self.get(user_id, if_match).id]

    def _save(self, record):
        name = record.attributes["userName"].casefold()
        for other in self._records.values():
            if other.id != record.id and other.attributes["userName"].casefold() == name:
                raise ScimError(409, "that userName is taken", "uniqueness")
        self._records[record.id] = record
        return record
