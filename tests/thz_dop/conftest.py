import contextlib
import itertools

import h5py
import numpy as np
import pytest
import scipy.io
import torch

from harness import Context, Plugin
from harness.task.parameters import resolve
from harness.trial.context import Scope
from harness.trial.messages import Surroundings
from thz_dop.problem import pictures
from thz_dop.problem.model import Maps
from thz_dop.problem.noise import simulate
from thz_dop.problem.scenes import true_maps
from thz_dop.task import METHODS, thz_dop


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


@pytest.fixture
def patch_file(tmp_path, variables, truth):
    """The parameters that name a 6×7 part of the scan, and its true maps."""
    np.savez(tmp_path / "patch.npz", **variables | {"data": variables["data"][:, :6, :7], "NX": 6, "NY": 7})
    np.savez(tmp_path / "true.npz", **{name: values[:6, :7] for name, values in truth._asdict().items()})
    return {"scan": tmp_path / "patch.npz", "truth": tmp_path / "true.npz"}


class Interrupted(BaseException):
    pass


class Trial:
    """One trial in this process, with a real `ctx`. Each call is an attempt at it."""

    def __init__(self, folder, seed, given):
        self.files, self.seed = folder / "files", seed
        own = given.pop("method") if callable(given.get("method")) else None
        self.params = resolve(thz_dop, given)
        if own:
            self.params = self.params.model_copy(update={"method": Plugin.of(METHODS, own)})
        self.files.mkdir(parents=True)

    def run(self, until=None):
        """`until` is the curve and the step at which the attempt is cut short."""

        def listen(points):
            for point in points:
                self.curves.setdefault(point.name, {})[point.step] = point.value
            if until in [(point.name, point.step) for point in points]:
                raise Interrupted

        self.curves = {}
        surroundings = Surroundings(self.files.with_name("cache"), False, 1, "test", [])
        scope = Scope(self.seed, self.files, self.files.with_name("checkpoint"), listen, list)
        with contextlib.suppress(Interrupted):
            self.metrics = thz_dop(self.params, Context(surroundings, scope))
            self.scores = {name: value for name, value in self.metrics.items() if not name.endswith("_s")}
        return self

    @property
    def maps(self):
        with np.load(self.files / "maps.npz") as file:
            return Maps(**file)


@pytest.fixture
def trial(tmp_path, monkeypatch):
    """Runs the task. `method` may be a function. Pictures are blank, as drawing takes longer than a fit."""
    for name in ("maps_picture", "loss_picture", "profile_picture"):
        monkeypatch.setattr(pictures, name, lambda *_: np.zeros((1, 1), np.uint8))
    numbers = itertools.count()

    def run(seed=0, until=None, **given):
        return Trial(tmp_path / f"trial{next(numbers)}", seed, given).run(until)

    return run
