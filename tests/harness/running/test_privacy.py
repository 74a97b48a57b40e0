"""Under default settings nothing listens beyond loopback, and nothing calls out."""

import json
import os
import shutil
import subprocess
import sys
from ipaddress import ip_address
from pathlib import Path

import pytest

import lab as support
from lab import HARNESS, Lab

UNSHARE = ["unshare", "--net"] + ([] if os.geteuid() == 0 else ["--map-root-user"])
UV = shutil.which("uv", path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture
def sealed(tmp_path):
    if not (shutil.which("unshare") and shutil.which("ip")) or subprocess.run([*UNSHARE, "true"]).returncode:
        pytest.skip("needs a network namespace (Linux, unshare and ip)")
    (home := tmp_path / "home").mkdir()

    def run(folder, *command):
        program = [*UNSHARE, sys.executable, Path(support.__file__).with_name("sealed.py"), *command]
        done = subprocess.run(program, cwd=folder, env=os.environ | {"HOME": str(home)}, capture_output=True)
        seen = json.loads(done.stdout)
        assert seen["code"] == 0, done.stderr.decode()
        return seen

    return run


def test_the_recorder_hears_a_program_that_calls_out(sealed, tmp_path):
    call = "import urllib.request as u\ntry: u.urlopen('http://probe.invalid')\nexcept OSError: pass"
    assert sealed(tmp_path, sys.executable, "-c", call)["asked"] == ["GET http://probe.invalid HTTP/1.1"]


@pytest.mark.parametrize("launcher", ["plain", pytest.param("uv", marks=pytest.mark.slow)])
def test_a_sweep_is_private(sealed, tmp_path, launcher):
    if launcher == "uv" and not UV:
        pytest.skip("needs uv")
    lab = Lab(tmp_path / "lab")
    toys = lab.folder / "toys.py"
    toys.write_text(toys.read_text() + "\nnote(f'home {Path.home()}')\n")
    lab.sweep(params={"pause": 0.3}, seeds=2)
    under = [UV, "run", "--no-project", "--no-cache", "--python", sys.executable, "python", *HARNESS[1:]]
    seen = sealed(lab.folder, *(under if launcher == "uv" else HARNESS), "run", "s.yaml")
    assert (seen["asked"], seen["unroutable"], seen["authentication"]) == ([], 0, ["token"])
    addresses = [ip_address(address.removeprefix("::ffff:")) for address in seen["listeners"]]
    assert addresses and all(address.is_loopback for address in addresses)
    assert list(lab.calls("home")) == [str(tmp_path / "home")]
    assert not list((tmp_path / "home").iterdir())
    assert len(lab.snapshot()) == 2
