"""Running trained U-net weights on images of any size and scale."""

import torch
from torch import Tensor, nn

from phase_retrieval.unet import UNet

Weights = dict[str, Tensor]
FIRST_KERNEL = "first.0.0.weight"  # (width, inputs, 3, 3), which fixes every other shape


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

    def __init__(self, weights: Weights, device: torch.device) -> None:
        width, inputs = weights[FIRST_KERNEL].shape[:2]
        unet = UNet(width, inputs).eval().requires_grad_(False)
        unet.load_state_dict(weights)
        for block in list(unet.modules()):
            if isinstance(block, nn.Sequential) and isinstance(norm := block[1], nn.BatchNorm2d):
                convolution = block[0]
                assert isinstance(convolution, nn.Conv2d | nn.ConvTranspose2d)
                block[0] = nn.utils.fuse_conv_bn_eval(convolution, norm, transpose=convolution.transposed)
                block[1] = nn.Identity()
        dtype = torch.bfloat16 if has_bfloat16(device) else torch.float32
        self.unet = unet.to(device, dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def __call__(self, image: Tensor, sigma: float | None = None) -> Tensor:
        """Restore an (h, w) image. The denoiser also takes the noise's deviation, in the image's units."""
        scale = level(image)
        channels = [image / scale - 1]
        if sigma is not None:
            channels.append((sigma / scale).expand_as(image))
        restored: Tensor = self.unet(torch.stack(channels)[None])[0, 0]
        return ((restored + 1) * scale).clamp(min=0)
