"""Prints the backups that the retention policy does not keep."""

import argparse
import sys

from retention.listing import ListingError, read_backups
from retention.policy import expired


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for rule in ("daily", "weekly", "monthly"):
        parser.add_argument("--" + rule, type=int, default=0, metavar="N")
    counts = vars(parser.parse_args())
    try:
        backups = read_backups(sys.stdin)
    except ListingError as error:
        print(error, file=sys.stderr)
        return 2
    for backup in expired(backups, counts):
        print(backup.name)
    return 0


if __name__ == "__main__":
    sys.exit(main())
