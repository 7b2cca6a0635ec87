"""Puts Inspect AI through a job: its ReAct agent with the bash tool, in its local sandbox."""

import json
import sys

import inspect_ai
from inspect_ai.agent import react
from inspect_ai.dataset import Sample
from inspect_ai.tool import bash


def main(job: dict) -> None:
    task = inspect_ai.Task(
        dataset=[Sample(input=job["task"]) for _ in range(job["runs"])],
        solver=react(tools=[bash(timeout=60)]),
        sandbox="local",
    )
    [log] = inspect_ai.eval(
        task,
        model="openai-api/loopback/scripted",
        model_base_url=job["url"],
        model_args={"api_key": "unused"},
        max_connections=job["width"],
        max_samples=job["width"],
        max_subprocesses=job["width"],
        log_dir=job["out"],
        log_header_only=True,
        # Nobody is watching, so all that serves a live view is off.
        display="none",
        log_realtime=False,
        ctl_server=False,
    )
    if log.status != "success":
        sys.exit(f"the evaluation ended as {log.status}: {log.error}")


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
