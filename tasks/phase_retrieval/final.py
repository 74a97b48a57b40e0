"""Stage 3: one pass of a network. DNN-2 ends `dir`; DNN-1, straight after stage 1, is `dnn1`."""

import torch
from torch import Tensor

from phase_retrieval.network import Network, Weights
from phase_retrieval.timing import timed


@timed
def finish(image: Tensor, name: str, weights: Weights, device: torch.device) -> Tensor:
    """Restore an (h, w) image."""
    return Network(name, weights, device)(image.to(device)).cpu()
