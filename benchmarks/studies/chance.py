"""What `select` reports on 60 x 5,000 noise with random labels, over 30 seeds."""

import sys

import numpy as np

import featsift as fs

if __name__ == "__main__":
    for method in sys.argv[1:] or ["auto", "mrmr"]:
        generators = map(np.random.default_rng, range(30))
        results = [
            fs.select(rng.normal(size=(60, 5_000)), rng.permutation(60) % 2, method)
            for rng in generators
        ]
        scores = [result.score for result in results]
        covered = sum(low <= 0.5 <= high for low, high in (each.interval for each in results))
        print(
            f"{method}: mean AUC {np.mean(scores):.3f} ({min(scores):.2f} to {max(scores):.2f}); "
            f"{sum(each.beats_chance for each in results)} claim to beat chance; "
            f"{covered} intervals hold 0.5"
        )
