import unittest

from retention.listing import read_backups
from retention.policy import expired


class PolicyTest(unittest.TestCase):
    def test_keeps_the_newest_backup_of_each_recent_day(self):
        backups = read_backups(
            [
                "c 2025-03-04T18:00:00+00:00",
                "a 2025-03-03T06:00:00+00:00",
                "b 2025-03-04T06:00:00+00:00",
                "d 2025-03-05T06:00:00+00:00",
            ]
        )
        self.assertEqual([backup.name for backup in expired(backups, {"daily": 2})], ["a", "b"])
