"""Running a trained network on images of any size and scale."""

import torch
from torch import Tensor

from phase_retrieval.networks.design import FastNetwork, Network, build, forward, place, runs_in_bfloat16


def level(images: Tensor) -> Tensor:
    """Root mean square of each (..., h, w) image. Networks see x / level − 1, so units don't matter."""
    # In float64, so that the order of summation, which follows the thread count, leaves no trace.
    return images.double().square().mean((-2, -1), keepdim=True).sqrt().clamp(min=1e-12).float()


class Restorer:
    """A network made ready for inference on a device."""

    def __init__(self, network: Network, device: torch.device) -> None:
        self.role, self.device = network.role, device
        self._design = network.design
        self._module = build(network.design, network.role).eval().requires_grad_(False)
        self._module.load_state_dict(network.weights)
        if isinstance(self._module, FastNetwork):
            self._module.fold()
        if runs_in_bfloat16(self._module, device):
            self._module.bfloat16()
        place(self._module, device)

    def __call__(self, image: Tensor, sigma: float | None = None) -> Tensor:
        """Restore (..., h, w) images. A denoiser also takes the noise's deviation, in the image's units."""
        scale = level(image)
        channels = [image / scale - 1]
        if sigma is not None:
            channels.append((sigma / scale).expand_as(image))
        inputs = torch.stack(channels, -3).reshape(-1, len(channels), *image.shape[-2:])
        restored = forward(self._module, inputs, self._design).reshape(image.shape)
        return ((restored + 1) * scale).clamp(min=0)

    def turned(self, image: Tensor, turns: int, sigma: float | None = None) -> Tensor:
        """Restore in the `turns`-th of eight orientations, and turn the result back."""
        axes = (-2, -1 if turns // 4 % 2 else -2)
        restored = self(image.rot90(turns, (-2, -1)).transpose(*axes), sigma)
        return restored.transpose(*axes).rot90(-turns, (-2, -1)).contiguous()
