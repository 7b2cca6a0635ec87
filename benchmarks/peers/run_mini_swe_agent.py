"""Puts mini-swe-agent through a job, with its stock configuration and its local environment."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import litellm.cost_calculator  # mini-swe-agent uses this module, which litellm does not load by itself.
from minisweagent.agents.default import DefaultAgent
from minisweagent.config import get_config_from_spec
from minisweagent.environments.local import LocalEnvironment
from minisweagent.models import get_model

PRICES = {"input_cost_per_token": 1e-6, "output_cost_per_token": 1e-6, "litellm_provider": "openai", "mode": "chat"}


def configure(job: dict) -> dict:
    """Its guide to local models asks for a provider, an address and a registry of prices."""
    litellm.register_model({"scripted": PRICES})
    # By default litellm opens at most 100 connections, and keeps only 20 alive.
    pool = httpx.Limits(max_connections=None, max_keepalive_connections=None)
    litellm.client_session = httpx.Client(limits=pool)
    config = get_config_from_spec("mini.yaml")
    config["model"]["model_name"] = "scripted"
    config["model"]["model_kwargs"] |= {"custom_llm_provider": "openai", "api_base": job["url"], "api_key": "unused"}
    config["agent"]["cost_limit"] = 0
    return config


def run(job: dict, config: dict, number: int) -> None:
    workspace = Path(job["dir"], f"workspace-{number}")
    workspace.mkdir()
    trajectory = Path(job["out"], f"{number}.traj.json")
    # The `mini` command saves a run after each step. The SWE-bench batch runner saves each run once.
    saves_once = job["runs"] > 1 or job.get("saveOnce")
    agent = DefaultAgent(
        get_model(config=config["model"]),
        LocalEnvironment(cwd=str(workspace), **config["environment"]),
        output_path=None if saves_once else trajectory,
        **config["agent"],
    )
    agent.run(job["task"])
    if saves_once:
        agent.save(trajectory)


def main(job: dict) -> None:
    config = configure(job)
    with ThreadPoolExecutor(max_workers=job["width"]) as workers:
        list(workers.map(lambda number: run(job, config, number), range(job["runs"])))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
