"""Python runs this at the start of every interpreter that a trial starts, as its folder is on their path."""

import importlib
import os
import sys
from contextlib import suppress
from pathlib import Path

with suppress(ValueError):
    sys.path.remove(str(Path(__file__).parent))

if os.environ.get("HARNESS_TRIAL_PREFIX") == sys.prefix and "HARNESS_TRIAL" in os.environ:
    from harness.trial.imports import join_trial

    with suppress(FileNotFoundError):  # the process has outlived its trial
        join_trial(Path(os.environ["HARNESS_TRIAL"]))

_this = sys.modules.pop(__name__)
try:
    importlib.import_module("sitecustomize")  # the one that this one hides
except ImportError:
    sys.modules[__name__] = _this
