"""`network=resunet`"""

from pydantic import Field

from harness import Params
from phase_retrieval.networks.resunet import ResUNet


class Width(Params):
    width: int = Field(16, ge=1, le=256, description="a third of the first level's channels, when training")


def resunet(in_channels: int, out_channels: int, params: Width) -> ResUNet:
    """A small residual denoiser. Its first level is at half the resolution, and affords more channels."""
    return ResUNet(in_channels, out_channels, 3 * params.width)
