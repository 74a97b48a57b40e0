"""Running trained U-net weights on images of any size and scale."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from phase_retrieval.resunet import ResUNet
from phase_retrieval.unet import UNet

Weights = dict[str, Tensor]
FIRST_KERNEL = "first.0.0.weight"  # its length is the width, which fixes every other shape
DESIGNS: dict[str, Callable[[int], nn.Module]] = {
    "dnn1": UNet,
    "dnn2": UNet,
    "denoiser": partial(UNet, inputs=2),  # it and the prior also take the noise level
    "prior": ResUNet,
}


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware computes in bfloat16; where it is emulated it is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu._is_avx512_bf16_supported())


def level(images: Tensor) -> Tensor:
    """Root mean square of each (..., h, w) image. Networks see x / level − 1, so units don't matter."""
    # In float64, so that the order of summation, which follows the thread count, leaves no trace.
    return images.double().square().mean((-2, -1), keepdim=True).sqrt().clamp(min=1e-12).float()


class Network:
    """Weights made ready for inference: batch norm folded into the convolutions, in the fastest format."""

    def __init__(self, name: str, weights: Weights, device: torch.device) -> None:
        unet = DESIGNS[name](len(weights[FIRST_KERNEL])).eval().requires_grad_(False)
        unet.load_state_dict(weights)
        for block in list(unet.modules()):
            if isinstance(block, nn.Sequential) and any(isinstance(part, nn.BatchNorm2d) for part in block):
                convolution, norm, _ = block
                assert isinstance(convolution, nn.Conv2d | nn.ConvTranspose2d)
                assert isinstance(norm, nn.BatchNorm2d)
                block[0] = nn.utils.fuse_conv_bn_eval(convolution, norm, transpose=convolution.transposed)
                block[1] = nn.Identity()
        dtype = torch.bfloat16 if has_bfloat16(device) else torch.float32
        self.unet = unet.to(device, dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def __call__(self, image: Tensor, sigma: float | None = None) -> Tensor:
        """Restore (..., h, w) images. A denoiser also takes the noise's deviation, in the image's units."""
        scale = level(image)
        channels = [image / scale - 1]
        if sigma is not None:
            channels.append((sigma / scale).expand_as(image))
        restored: Tensor = self.unet(torch.stack(channels, -3).reshape(-1, len(channels), *image.shape[-2:]))
        return ((restored.reshape(image.shape) + 1) * scale).clamp(min=0)

    def turned(self, image: Tensor, turns: int, sigma: float | None = None) -> Tensor:
        """Restore in the `turns`-th of eight orientations, and turn the result back."""
        axes = (-2, -1 if turns // 4 % 2 else -2)
        restored = self(image.rot90(turns, (-2, -1)).transpose(*axes), sigma)
        return restored.transpose(*axes).rot90(-turns, (-2, -1)).contiguous()
