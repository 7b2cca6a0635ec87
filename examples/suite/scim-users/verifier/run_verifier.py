"""Grades the running service, and writes a report however badly the service behaves."""

import argparse
import json
import os
import threading

from checks import CHECKS

SECONDS_A_CHECK = 45


def failure_of(function):
    """Why a check failed, or None. It runs on a thread, so an answer that never ends costs only this check."""
    failures = []

    def attempt():
        try:
            function()
            failures.append(None)
        except AssertionError as error:
            failures.append(str(error))
        except Exception as error:  # No connection, or an answer of the wrong shape.
            failures.append(f"{type(error).__name__}: {error}")

    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    thread.join(SECONDS_A_CHECK)
    return failures[0] if failures else f"no answer within {SECONDS_A_CHECK} s"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--report", required=True)
    report = parser.parse_args().report
    checks = []
    for function, weight, hard in CHECKS:
        name, failure = function.__name__.replace("_", "-"), failure_of(function)
        checks.append({"id": name, "passed": failure is None, "weight": weight, "hardFail": hard, "message": failure})
        print(f"ok   {name}" if failure is None else f"FAIL {name}: {failure}", flush=True)
    earned = sum(check["weight"] for check in checks if check["passed"])
    score = {
        "percentage": 100 * earned / sum(check["weight"] for check in checks),
        "hardFailPassed": all(check["passed"] for check in checks if check["hardFail"]),
    }
    identity = {"taskId": os.environ["ASTRA_TASK_ID"], "candidateSha256": os.environ["ASTRA_CANDIDATE_SHA256"]}
    with open(report, "w", encoding="utf-8") as file:
        json.dump({"schemaVersion": 1, **identity, "score": score, "checks": checks}, file, indent=2)
    # An ordinary exit would wait for any request that is still stuck.
    os._exit(0)


if __name__ == "__main__":
    main()
