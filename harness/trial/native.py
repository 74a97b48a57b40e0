"""Library functions that open files from compiled code, where Python's audit hook can't see it."""

import functools
import inspect
from types import ModuleType
from typing import Any

from harness.trial import journal

# Those that may write are "opened". Methods are given with their class.
_OPENERS: dict[str, dict[str, journal.Kind]] = {
    "SimpleITK": {"ReadImage": "read", "WriteImage": "wrote"},
    "cv2": {"imread": "read", "imreadmulti": "read", "imwrite": "wrote"},
    "h5py": {"File.__init__": "opened"},
    "onnxruntime": {"InferenceSession.__init__": "read"},
    "polars": dict.fromkeys(["read_csv", "read_parquet", "scan_csv", "scan_parquet"], "read"),
    "pyarrow.csv": {"read_csv": "read"},
    "pyarrow.feather": {"read_table": "read"},
    "pyarrow.parquet": {"read_table": "read", "ParquetFile.__init__": "read", "write_table": "wrote"},
    "safetensors": {"safe_open": "read", "serialize_file": "wrote"},
    "torch": {"save": "wrote", "from_file": "opened"},
    "torch.jit": {"load": "read", "save": "wrote"},
    "torchvision.io.image": {"read_file": "read", "decode_image": "read"},
    "xarray": {"open_dataset": "read", "open_dataarray": "read"},
}


def watch(module: ModuleType) -> None:
    """Have a library that was just imported log its files."""
    for name, kind in _OPENERS.get(module.__name__, {}).items():
        holder, _, attribute = name.rpartition(".")
        owner = getattr(module, holder, None) if holder else module
        if opener := getattr(owner, attribute, None):
            setattr(owner, attribute, _logging(opener, kind))


def _logging(opener: Any, kind: journal.Kind) -> Any:
    @functools.wraps(opener, updated=() if inspect.isclass(opener) else functools.WRAPPER_UPDATES)
    def logged(*arguments: Any, **keywords: Any) -> Any:
        values = [*arguments, *keywords.values()]
        paths = [value for value in values if isinstance(value, str) or hasattr(value, "__fspath__")]
        for path in paths[:1]:
            journal.note(kind, path)
        return opener(*arguments, **keywords)

    return logged
