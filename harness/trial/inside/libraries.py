"""Libraries that need watching: those that open files from compiled code, unseen by Python, and MLflow."""

from __future__ import annotations

import functools
from types import ModuleType

from .watching import claim, note

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Those that may write are "opened". Methods are given with their class.
_OPENERS: dict[str, dict[str, str]] = {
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
_MLFLOW = "mlflow.tracking._tracking_service.utils"
WATCHED = {*_OPENERS, _MLFLOW}


def watch(module: ModuleType) -> None:
    """A library that was just imported."""
    if module.__name__ == _MLFLOW:
        from .mlflow_store import take_over

        take_over(module._tracking_store_registry)
    for name, kind in _OPENERS.get(module.__name__, {}).items():
        holder, _, attribute = name.rpartition(".")
        owner = getattr(module, holder, None) if holder else module
        if opener := getattr(owner, attribute, None):
            setattr(owner, attribute, _logging(opener, kind))


def _logging(opener: Any, kind: str) -> Any:
    @functools.wraps(opener, updated=() if isinstance(opener, type) else functools.WRAPPER_UPDATES)
    def logged(*arguments: Any, **keywords: Any) -> Any:
        values = [*arguments, *keywords.values()]
        texts = [value for value in values if isinstance(value, str) or hasattr(value, "__fspath__")]
        if texts:
            mode = keywords.get("mode", texts[1] if len(texts) > 1 else "r") if kind == "opened" else "r"
            replaces = kind == "wrote" or mode == "w"
            if replaces or mode != "r":
                claim(texts[0], content=not replaces)
            note("wrote" if replaces else kind, texts[0])
        return opener(*arguments, **keywords)

    return logged
