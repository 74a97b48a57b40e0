"""Stage 3: one pass of a network. DNN-2 ends `dir`; DNN-1, straight after stage 1, is `dnn1`."""

import torch
from torch import Tensor

from phase_retrieval.networks.design import Network
from phase_retrieval.networks.inference import Restorer


def finish(image: Tensor, network: Network, device: torch.device) -> Tensor:
    """Restore an (h, w) image."""
    return Restorer(network, device)(image.to(device)).cpu()
