"""Runs cron_next.py on calls that the agent has not seen, each in a process of its own."""

import json
import os
import subprocess
import sys
import tempfile

NOW = "2025-06-10T12:00"  # A Tuesday.

# The schedule, the start, and the times that follow it.
VALID = {
    "every-minute": ("* * * * *", "2025-12-31T23:58", "2025-12-31T23:59 2026-01-01T00:00"),
    "strictly-after": ("0 12 * * *", NOW, "2025-06-11T12:00"),
    "unordered-list": ("45,5,5 13,12 * * *", NOW, "2025-06-10T12:05 2025-06-10T12:45 2025-06-10T13:05"),
    "stepped-range": ("10-40/15 12 * * *", "2025-06-10T12:20", "2025-06-10T12:25 2025-06-10T12:40 2025-06-11T12:10"),
    "step-from-a-value": ("0 20/2 * * *", NOW, "2025-06-10T20:00 2025-06-10T22:00 2025-06-11T20:00"),
    "step-from-the-first-day": ("0 0 */15 * *", NOW, "2025-06-16T00:00 2025-07-01T00:00 2025-07-16T00:00"),
    "names": ("0 0 * JUL-aug Sat", NOW, "2025-07-05T00:00 2025-07-12T00:00"),
    "seven-is-sunday": ("0 0 * * 6-7", NOW, "2025-06-14T00:00 2025-06-15T00:00 2025-06-21T00:00"),
    "either-day-field": ("0 0 17 * 5", NOW, "2025-06-13T00:00 2025-06-17T00:00 2025-06-20T00:00"),
    "a-stepped-star-is-no-star": ("0 0 */10 * 4", NOW, "2025-06-11T00:00 2025-06-12T00:00 2025-06-19T00:00"),
    "weekday-saves-an-absent-date": ("0 0 30 2 1", NOW, "2026-02-02T00:00"),
    "short-months": ("0 0 31 * *", NOW, "2025-07-31T00:00 2025-08-31T00:00 2025-10-31T00:00"),
    "leap-days": ("59 23 29 2 *", "2092-03-01T00:00", "2096-02-29T23:59 2104-02-29T23:59 2108-02-29T23:59"),
}

REFUSED = {
    "four-fields": ("* * * *", NOW, "1"),
    "out-of-range": ("60 * * * *", NOW, "1"),
    "backward-range": ("* 9-5 * * *", NOW, "1"),
    "zero-step": ("*/0 * * * *", NOW, "1"),
    "name-in-the-wrong-field": ("* * * mon *", NOW, "1"),
    "never-fires": ("0 0 31 4,6 *", NOW, "1"),
    "unreal-start": ("* * * * *", "2025-02-29T00:00", "1"),
    "zero-count": ("* * * * *", NOW, "0"),
}


def cron_next(*arguments):
    """The exit code, output and error output of the candidate's program."""
    command = [sys.executable, os.path.join(os.environ["ASTRA_CANDIDATE_DIR"], "cron_next.py"), *arguments]
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        try:
            code = subprocess.run(command, stdout=out, stderr=err, env={"PATH": os.environ["PATH"]}, timeout=10).returncode
        except subprocess.TimeoutExpired:
            code = "a timeout"
        out.seek(0)
        err.seek(0)
        return code, out.read(2000).decode(errors="replace"), err.read(2000).decode(errors="replace")


def check_valid(name, schedule, start, times):
    code, out, _ = cron_next(schedule, start, str(len(times.split())))
    passed = code == 0 and out.splitlines() == times.split()
    return {"id": name, "passed": passed, "message": f"{schedule}: expected {times}, got {out!r} and {code}"}


def check_refused(name, arguments, can_answer):
    # A missing program also exits 2, so refusing earns nothing until some call is answered.
    if not can_answer:
        return {"id": name, "passed": False, "message": "not tried: no valid call was answered"}
    code, out, err = cron_next(*arguments)
    passed = code == 2 and out == "" and err.strip() != ""
    return {"id": name, "passed": passed, "message": f"expected a refusal, got {out!r}, {err!r} and {code}"}


checks = [check_valid(name, *case) for name, case in VALID.items()]
can_answer = any(check["passed"] for check in checks)
checks += [check_refused(name, arguments, can_answer) for name, arguments in REFUSED.items()]
percentage = 100 * sum(check["passed"] for check in checks) / len(checks)
with open(os.environ["ASTRA_VERIFIER_REPORT"], "w") as report:
    json.dump({"schemaVersion": 1, "score": {"percentage": percentage}, "checks": checks}, report)
