"""Stage 3: one pass of a network. DNN-2 ends `dir`; DNN-1, straight after stage 1, is `dnn1`."""

from torch import Tensor

from phase_retrieval.networks.inference import Restorer


def finish(image: Tensor, restorer: Restorer) -> Tensor:
    """Restore an (h, w) image, from the CPU to the CPU."""
    return restorer(image.to(restorer.device)).cpu()
