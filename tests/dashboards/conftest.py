import shutil

import pytest

from lab import Lab
from shelf import Shelf, noise_levels

HOSTILE = "=1+1 <img src=x onerror=alert(1)> $a_b$ | \\input{x} & 50% α 漢"


@pytest.fixture(scope="session")
def swept(tmp_path_factory, empty_database):
    """A real sweep with a clear winner, a tie, a diverged and a failed configuration, and a search."""
    lab = Lab(tmp_path_factory.mktemp("swept"), empty_database)
    grids = [{"x": [0.1, 1e-5, 10], "label": ["plain", HOSTILE]}, {"x": [3], "fault": ["nan", "raise@3/1"]}]
    published = {"source": "A & B (2020)", "rows": [{"x": 10, "label": "plain", "loss": 99.5}]}
    lab.sweep(grid=grids, seeds=3, table={"rows": ["x"], "columns": ["label"], "published": published})
    lab.run(code=3)
    lab.sweep(
        name="search", search={"x": {"low": -3, "high": 3}, "k": {"low": 0, "high": 99}}, budget=16, seeds=3
    )
    lab.run()
    lab.hostile = HOSTILE
    return lab


@pytest.fixture
def shelf(lab):
    return Shelf(lab)


@pytest.fixture
def noisy(shelf):
    shelf.put("noisy", noise_levels(), conditions=["db"], pictures=True)
    return shelf


@pytest.fixture(scope="session")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium on the PATH")
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=quiet)
