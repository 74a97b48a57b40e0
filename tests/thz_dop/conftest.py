import h5py
import numpy as np
import pytest
import scipy.io
import torch

from thz_dop.model import Maps
from thz_dop.noise import simulate
from thz_dop.scenes import true_maps


@pytest.fixture(autouse=True)
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture
def truth():
    return Maps(*(values[:19, :22] for values in true_maps("usaf", 24)))


@pytest.fixture
def scan(truth):
    return simulate(truth, psnr_db=0)


@pytest.fixture
def variables(scan):
    """The scan in the authors' layout."""
    return {
        "data": scan.data,
        "vector_z": scan.sampling.z[:, None],
        "OMEGA": scan.sampling.omega,
        "ZERO_PADDING": scan.sampling.padding,
        "MAX_VALUE": scan.max_value,
        "NC": 2.0,
        "INDEX_REAL": 0.0,
        "INDEX_IMAG": 1.0,
    } | dict(zip(("NZ", "NX", "NY"), map(float, scan.data.shape), strict=True))


def save_v73(path, variables):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            stored = np.atleast_2d(value).T.copy()
            if stored.dtype.kind == "c":
                stored = stored.view([("real", stored.real.dtype), ("imag", stored.real.dtype)])
            file[name] = stored
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


SAVERS = {
    "v73.mat": save_v73,
    "v7.mat": lambda path, variables: scipy.io.savemat(path, variables, do_compression=True),
    "v6.mat": scipy.io.savemat,
    "scan.npz": lambda path, variables: np.savez(path, **variables),
}


@pytest.fixture(params=SAVERS)
def save(request, tmp_path):
    """Writes variables in each file format in turn, and returns the path."""

    def write(variables):
        SAVERS[request.param](tmp_path / request.param, variables)
        return tmp_path / request.param

    return write
