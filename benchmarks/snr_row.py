"""Mean SNR of a folder's simulated measurements, over several noise draws.

python benchmarks/snr_row.py FOLDER [DRAWS]

A few samples near zero frequency set an image's SNR, so a single draw scatters even over hundreds of images.
"""

import sys
from itertools import count
from pathlib import Path
from statistics import fmean, stdev

from phase_retrieval.files.folders import find_images
from phase_retrieval.files.images import load_truth
from phase_retrieval.problem.measurement import measure

if __name__ == "__main__":
    truths = [load_truth(source.path, 256, "crop") for source in find_images(Path(sys.argv[1]))]
    draws, seeds = int(sys.argv[2]) if sys.argv[2:] else 4, count()
    for alpha in (2, 3, 4):
        means = [fmean(measure(truth, alpha, next(seeds))[1] for truth in truths) for _ in range(draws)]
        print(f"α = {alpha}: {fmean(means):.2f} dB, one draw deviating by {stdev(means):.2f}")
