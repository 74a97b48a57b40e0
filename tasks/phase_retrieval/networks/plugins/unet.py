"""`network=unet`"""

from pydantic import Field

from harness import Params
from phase_retrieval.networks.unet import UNet


class Width(Params):
    width: int = Field(16, ge=1, le=256, description="channels of the first level, when training")


def unet(in_channels: int, out_channels: int, params: Width) -> UNet:
    """The paper's U-net."""
    return UNet(in_channels, out_channels, params.width)
