"""Python runs this at the start of every interpreter that a trial starts, as its folder is on their path.

The interpreter may be of any age, so the syntax is that of every Python.
"""

import importlib
import os
import sys

_here = os.path.dirname(os.path.abspath(__file__))  # noqa: PTH100, PTH120
sys.path[:] = [folder for folder in sys.path if folder != _here]
_scratch = os.environ.get("HARNESS_TRIAL", "")
_in_a_trial = _scratch and os.path.exists(_scratch + "/journal")  # noqa: PTH110

if _in_a_trial and os.environ.get("HARNESS_TRIAL_PREFIX") == sys.prefix:
    from harness.trial.imports import join_trial

    join_trial(_scratch)
elif _in_a_trial and sys.hexversion >= 0x03080000:
    _package = sys.modules["_harness_inside"] = type(sys)("_harness_inside")
    _package.__path__ = [_here.rpartition("/")[0] + "/inside"]
    importlib.import_module("_harness_inside.program").join(_scratch)

_this = sys.modules.pop(__name__)
try:
    importlib.import_module("sitecustomize")  # the one that this one hides
except ImportError:
    sys.modules[__name__] = _this
