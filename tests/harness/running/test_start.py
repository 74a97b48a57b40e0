"""Ctrl-C at any moment of a command's start."""

import os
import signal

import psutil
import pytest

from lab import survivors, wait_for


@pytest.mark.parametrize("module", ["typer", "pydantic", "numpy", "ray"])
def test_ctrl_c_while_a_library_is_imported(lab, module):
    lab.env = {"PYTHONPROFILEIMPORTTIME": "1"}
    lab.sweep(params={"fault": "hang"})
    driver = lab.start("run", "s.yaml", start_new_session=True)
    wait_for(lambda: f" {module}." in driver.stderr.readline() or driver.poll() is not None, pause=0)
    os.killpg(driver.pid, signal.SIGINT)
    assert "Interrupted." in lab.finish(driver, 130).stderr


@pytest.mark.parametrize("process", ["gcs_server", "raylet"])
def test_ctrl_c_while_ray_starts(lab, process):
    lab.sweep(params={"fault": "hang"})
    driver = lab.start("run", "s.yaml", start_new_session=True)
    wait_for(lambda: process in [child.name() for child in psutil.Process(driver.pid).children()])
    os.killpg(driver.pid, signal.SIGINT)
    assert "Interrupted." in lab.finish(driver, 130).stderr
    assert not survivors(lab.processes())
