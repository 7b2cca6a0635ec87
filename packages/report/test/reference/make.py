"""Writes values.json, which the statistics are tested against. Needs scipy and statsmodels."""

import json
import math
import pathlib
import random

import numpy as np
import scipy
import statsmodels
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

random.seed(1)
COUNTS = [(0, 1), (1, 1), (1, 2), (2, 4), (0, 20), (16, 20), (164, 164), (1, 1000), (49_000, 100_000)]


def tasks(count, repeats, chance=None):
    """[solved, graded] for each task."""
    sizes = [random.choice(repeats) for _ in range(count)]
    return [[random.binomialvariate(n, chance or random.random()), n] for n in sizes]


def shares(tallies):
    return np.array([solved / graded for solved, graded in tallies])


def permutation(a, b, draws):
    def mean(differences, axis):
        return differences.mean(axis=axis)

    options = {"permutation_type": "samples", "n_resamples": draws, "batch": 10_000, "rng": 1}
    return {"a": a, "b": b, "p": stats.permutation_test((shares(a) - shares(b),), mean, **options).pvalue}


def gaffke(tallies):
    """The Bayesian bootstrap itself, which Astra stands a beta distribution in for."""
    weights = stats.dirichlet.rvs(np.ones(len(tallies) + 1), size=400_000, random_state=1)
    low, high = (weights @ np.append(shares(tallies), extra) for extra in (0, 1))
    return {"tasks": tallies, "interval": [np.quantile(low, 0.025), np.quantile(high, 0.975)]}


def pass_at_k(tallies):
    ks = range(1, min(n for _, n in tallies) + 1)
    values = {k: np.mean([1 - math.comb(n - c, k) / math.comb(n, k) for c, n in tallies]) for k in ks}
    return {"tasks": tallies, "values": values}


TABLES = [(1, 1, 0, 1), (5, 5, 0, 5), (3, 4, 1, 4), (8, 10, 1, 6), (2, 7, 8, 10), (0, 9, 0, 3), (700, 1500, 780, 1500)]
DISCORDANT = [(0, 0), (1, 0), (3, 3), (12, 2), (0, 6), (30, 55), (164, 0), (5000, 5300)]
PS = [[0.04], [0.01, 0.04, 0.03, 0.005], [0.2, 0.2, 0.9, 1e-9, 0.01, 0.01]]
UNEVEN = [7, 9, 10, 11, 13, 17]

values = {
    "madeWith": {"scipy": scipy.__version__, "statsmodels": statsmodels.__version__},
    "wilson": [[c, n, *proportion_confint(c, n, method="wilson")] for c, n in COUNTS],
    "clopperPearson": [[c, n, *proportion_confint(c, n, method="beta")] for c, n in COUNTS],
    "mcNemar": [[a, b, mcnemar([[0, a], [b, 0]], exact=True).pvalue] for a, b in DISCORDANT],
    "fisher": [[a, n, b, m, stats.fisher_exact([[a, n - a], [b, m - b]]).pvalue] for a, n, b, m in TABLES],
    "holm": [[ps, list(multipletests(ps, method="holm")[1])] for ps in PS],
    "passAtK": [pass_at_k(tasks(4, [3, 5])), pass_at_k(tasks(3, [8, 200]))],
    "exactPermutation": [
        permutation(tasks(count, repeats, 0.7), tasks(count, repeats), np.inf)
        for count, repeats in [(2, [3]), (6, [2]), (10, [3]), (12, [1, 2, 3]), (14, [4, 5])]
    ],
    "sampledPermutation": [permutation(tasks(16, UNEVEN, c), tasks(16, UNEVEN, 0.5), np.inf) for c in (0.55, 0.65)],
    "gaffke": [gaffke(tasks(count, [3, 5])) for count in (3, 8, 16)],
}
pathlib.Path(__file__).with_name("values.json").write_text(json.dumps(values) + "\n")
