"""Play and fit in turns, from nothing. The first round is played with the value that effort 1 uses."""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from joblib import Parallel, delayed
from safetensors.numpy import save_file

from benchmarks.results import WORKERS
from benchmarks.value.fitting import Network, fit
from benchmarks.value.games import GUESSES, Batch, play_batch
from mines_agents.search.value import NO_NETWORK, WEIGHTS

ROUNDS = (150, 350, 700, 1200)  # Batches.
EPOCHS = 12
FEWEST_STEPS = 4000


def main(out: Path) -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    network = NO_NETWORK
    played = 0
    began = time.perf_counter()
    kept: list[list[Batch]] = []
    for size in ROUNDS:
        batches = Parallel(WORKERS)(delayed(play_batch)(number, network) for number in range(played, played + size))
        if not played:
            network = Network(batches[0])
        kept = [*kept[-2:], batches]  # Older rounds were played too differently.
        played += size
        recent = [batch for batches in kept for batch in batches]
        errors = fit(network, recent, max(EPOCHS * len(recent), FEWEST_STEPS))
        network = network.network()
        save_file({name: layer.astype(np.float32) for name, layer in network._asdict().items()}, out)
        print(
            f"{played * GUESSES:,} guesses, {time.perf_counter() - began:.0f} s, errors {errors.round(4)}", flush=True
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    main(parser.parse_args().out)
