import json
import shutil
from pathlib import Path

import pytest

import lab as support


@pytest.fixture
def bench(lab):
    """Writes a sweep of the problem with plug-ins."""
    shutil.copy(Path(support.__file__).with_name("bench.py"), lab.folder)
    return lambda **keys: (lab.folder / "s.yaml").write_text(json.dumps({"task": "bench.py", **keys}))
