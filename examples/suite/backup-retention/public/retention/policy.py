PERIODS = {
    "daily": lambda time: (time.year, time.month, time.day),
    "weekly": lambda time: (time.year, time.isocalendar()[1]),
    "monthly": lambda time: (time.year, time.month),
}


def kept_by(rule, count, oldest_first):
    newest_of_period = {PERIODS[rule](backup.taken): backup for backup in oldest_first}
    return list(newest_of_period.values())[-count:]


def expired(backups, counts):
    oldest_first = sorted(backups, key=lambda backup: backup.taken)
    kept = set(oldest_first[-1:])
    for rule, count in counts.items():
        kept.update(kept_by(rule, count, oldest_first))
    return [backup for backup in oldest_first if backup not in kept]
