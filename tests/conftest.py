import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("lab")

import services  # noqa: E402
from lab import Lab  # noqa: E402

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("quick")


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "slow: left out of `make test`, and run by `make test-slow` and .ci/run"
    )


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "server" in item.fixturenames:
            item.add_marker("slow")


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    file = tmp_path_factory.mktemp("empty") / "mlflow.db"
    subprocess.run([sys.executable, "-m", "harness.tracking.database", "create", file], check=True)
    return file


@pytest.fixture
def lab(tmp_path, empty_database):
    with Lab(tmp_path / "lab", empty_database) as lab:
        yield lab


@pytest.fixture
def old_lab(tmp_path):
    """As release 0.2.0 left it, in another place. tests/formats/test_format_1.py says what it holds."""
    lab = Lab(tmp_path / "old")
    with tarfile.open(Path(__file__).parent / "formats" / "format-1.tar.xz") as archive:
        archive.extractall(lab.folder, filter="data")
    return lab


@pytest.fixture(params=["sqlite", pytest.param("server", marks=pytest.mark.slow)])
def lab_of_each_store(request, lab):
    lab.uri = request.getfixturevalue("server").uri if request.param == "server" else None
    return lab


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """A real `mlflow server` on PostgreSQL, with proxied artifacts."""
    if not services.postgres_programs():
        pytest.skip("needs PostgreSQL's server programs (initdb, pg_ctl)")
    with services.postgres() as database:
        server = services.MlflowServer(database, tmp_path_factory.mktemp("server"))
        server.start()
        yield server
        server.kill()
