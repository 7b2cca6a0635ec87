from collections import namedtuple
from datetime import datetime

Backup = namedtuple("Backup", "name taken")


class ListingError(Exception):
    pass


def read_backups(lines):
    backups = []
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            name, stamp = line.split()
            backups.append(Backup(name, datetime.strptime(stamp, "%Y-%m-%dT%H:%M:%S%z")))
        except ValueError:
            raise ListingError(f"line {number}: expected a name and a time with its offset") from None
    return backups
