"""Prints the next times at which a cron schedule fires."""

import re
import sys
from datetime import datetime, timedelta
from itertools import islice

MONTHS = dict(zip("jan feb mar apr may jun jul aug sep oct nov dec".split(), range(1, 13)))
WEEKDAYS = dict(zip("sun mon tue wed thu fri sat".split(), range(7)))
FIELDS = [(0, 59, {}), (0, 23, {}), (1, 31, {}), (1, 12, MONTHS), (0, 7, WEEKDAYS)]
# The rarest day is 29 February, which can be eight years away.
LONGEST_GAP = timedelta(days=8 * 366)


def parse_field(field, lowest, highest, names):
    values = set()
    for item in field.lower().split(","):
        match = re.fullmatch(r"(?:\*|(\w+)(?:-(\w+))?)(?:/(\d+))?", item)
        if not match:
            raise ValueError(f"cannot read {item!r}")
        first, last, step = (part and int(names.get(part, part)) for part in match.groups())
        if first is None:
            first, last = lowest, highest
        elif last is None:
            last = first if step is None else highest
        if not lowest <= first <= last <= highest or step == 0:
            raise ValueError(f"{item!r} is out of range")
        values.update(range(first, last + 1, step or 1))
    return sorted(values)


def firings(schedule, start):
    fields = schedule.split()
    if len(fields) != len(FIELDS):
        raise ValueError("a schedule has five fields")
    minutes, hours, days, months, weekdays = (parse_field(field, *rules) for field, rules in zip(fields, FIELDS))
    combine = all if "*" in (fields[2], fields[4]) else any
    day = last_match = start.replace(hour=0, minute=0)
    while day - last_match <= LONGEST_GAP:
        is_weekday = any(day.isoweekday() % 7 == weekday % 7 for weekday in weekdays)
        if day.month in months and combine([day.day in days, is_weekday]):
            last_match = day
            times = (day.replace(hour=hour, minute=minute) for hour in hours for minute in minutes)
            yield from (time for time in times if time > start)
        day += timedelta(days=1)
    raise ValueError("the schedule never fires")


def main():
    try:
        schedule, start, count = sys.argv[1:]
        if int(count) < 1:
            raise ValueError("COUNT must be 1 or more")
        times = list(islice(firings(schedule, datetime.strptime(start, "%Y-%m-%dT%H:%M")), int(count)))
    except ValueError as error:
        print(error, file=sys.stderr)
        return 2
    for time in times:
        print(time.isoformat(timespec="minutes"))
    return 0


if __name__ == "__main__":
    sys.exit(main())
