"""Prints how many samples in a folder of Inspect AI logs ended with no error and at no limit."""

import sys
from pathlib import Path

from inspect_ai.log import read_eval_log_sample_summaries

if __name__ == "__main__":
    samples = [sample for log in Path(sys.argv[1]).glob("*.eval") for sample in read_eval_log_sample_summaries(log)]
    print(sum(sample.completed and not sample.error and not sample.limit for sample in samples))
