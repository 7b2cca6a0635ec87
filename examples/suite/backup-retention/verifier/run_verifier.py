"""Runs prune.py on lists that the agent has not seen, each in a process of its own."""

import json
import os
import subprocess
import sys
import tempfile

ALL_RULES = "--daily 2 --weekly 2 --monthly 2"

# The flags, the backups' times, and the positions (from 0) of those to delete, oldest first.
CASES = {
    "no-backups": (ALL_RULES, [], []),
    "fewer-than-asked-for": (ALL_RULES, ["2025-05-01T01:00", "2025-05-02T01:00"], []),
    "newest-of-a-day": (ALL_RULES, ["2025-05-01T09:00", "2025-05-01T23:00", "2025-05-01T03:00"], [2, 0]),
    "rules-add-up": (
        ALL_RULES,
        ["2025-03-31T01:00", "2025-04-30T01:00", "2025-05-10T01:00", "2025-05-11T01:00", "2025-05-12T01:00",
         "2025-05-13T01:00", "2025-05-16T01:00"],
        [0, 2, 4],
    ),
    "utc-days": ("--daily 2", ["2025-04-30T10:00", "2025-05-01T10:00", "2025-05-01T22:00-05:00"], [0]),
    "utc-weeks": ("--weekly 2", ["2025-05-03T10:00", "2025-05-04T12:00", "2025-05-04T22:00-05:00"], [0]),
    "utc-months": ("--monthly 2", ["2025-04-30T10:00", "2025-05-01T02:00+05:30", "2025-05-20T10:00"], [0]),
    "week-across-new-year": ("--weekly 2", ["2024-12-29T10:00", "2024-12-31T10:00", "2025-01-02T10:00"], [1]),
    "first-weeks-of-two-years": (
        "--daily 1 --weekly 3 --monthly 1",
        ["2024-01-03T10:00", "2024-06-05T10:00", "2024-12-31T10:00"],
        [],
    ),
    "week-53": ("--weekly 2", ["2020-12-27T10:00", "2020-12-31T10:00", "2021-01-03T10:00"], [1]),
    "zero-keeps-nothing": ("--daily 1 --weekly 1 --monthly 0", ["2025-01-15T10:00", "2025-02-15T10:00"], [0]),
    "newest-always-stays": ("", ["2025-05-01T20:00", "2025-05-02T01:00+09:00", "2025-04-01T10:00"], [2, 1]),
}


def prune(flags, listing):
    """The exit code, output and error output of the candidate's program."""
    program = os.path.join(os.environ["ASTRA_CANDIDATE_DIR"], "prune.py")
    # A local time zone that is not UTC catches a fix that only works on a server.
    env = {"PATH": os.environ["PATH"], "TZ": "AAA-11"}
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        try:
            command = [sys.executable, program, *flags.split()]
            code = subprocess.run(command, input=listing.encode(), stdout=out, stderr=err, env=env, timeout=10).returncode
        except subprocess.TimeoutExpired:
            code = "a timeout"
        out.seek(0)
        err.seek(0)
        return code, out.read(2000).decode(errors="replace"), err.read(2000).decode(errors="replace")


def check(name, passed, message):
    return {"id": name, "passed": passed} if passed else {"id": name, "passed": False, "message": message}


def check_case(name, flags, times, doomed):
    listing = "".join(f"b{index} {time[:16]}:00{time[16:] or '+00:00'}\n\n" for index, time in enumerate(times))
    expected = [f"b{index}" for index in doomed]
    code, out, _ = prune(flags, listing)
    return check(name, code == 0 and out.splitlines() == expected, f"expected {expected}, got {out!r} and {code}")


def check_bad_line():
    code, out, err = prune("", "a 2025-05-01T10:00:00+00:00\nb 2025-05-02T10:00:00+00:00\nc yesterday\n")
    return check("bad-line", code == 2 and out == "" and "3" in err, f"got {out!r}, {err!r} and {code}")


checks = [check_case(name, *case) for name, case in CASES.items()] + [check_bad_line()]
percentage = 100 * sum(entry["passed"] for entry in checks) / len(checks)
with open(os.environ["ASTRA_VERIFIER_REPORT"], "w") as report:
    json.dump({"schemaVersion": 1, "score": {"percentage": percentage}, "checks": checks}, report)
