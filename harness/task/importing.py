"""Importing a task from a file, together with the modules beside it."""

import importlib
import sys
from importlib import machinery
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import ClassVar

from harness.task.sources import forget_sources, sources_of

NAME = "harness_task"  # whatever the file is called, so that it replaces no module and can be renamed


class _Loader(machinery.SourceFileLoader):
    """Compiles a task's own files afresh. Bytecode is matched by size and whole seconds, so it can outlive
    a quick edit, and writing it would dirty the user's checkout.
    """

    own: ClassVar[set[Path]] = set()

    def get_code(self, fullname: str) -> CodeType | None:
        if Path(self.path) in self.own:
            return self.source_to_code(self.get_data(self.path), self.path)
        return super().get_code(fullname)


_hook = machinery.FileFinder.path_hook(
    (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
    (_Loader, machinery.SOURCE_SUFFIXES),
    (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
)


def import_root(file: Path) -> Path:
    """A file's folder or, if that is a package, the folder that the package is imported from."""
    root = file.parent
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        root = root.parent
    return root


def import_file(path: Path) -> ModuleType:
    forget_sources()
    root = import_root(path)
    # Last on the path, so that a neighbouring ray.py can't replace what the harness imports.
    sys.path += {str(root), str(path.parent)} - set(sys.path)
    if _hook not in sys.path_hooks:
        sys.path_hooks.insert(0, _hook)
        sys.path_importer_cache.clear()
    if root != path.parent:
        name = ".".join(path.relative_to(root).with_suffix("").parts)
        _Loader.own |= sources_of(name).files
        return importlib.import_module(name)
    loader = _Loader(NAME, str(path))
    spec = spec_from_file_location(NAME, path, loader=loader)
    assert spec
    module = sys.modules[NAME] = module_from_spec(spec)
    _Loader.own |= sources_of(NAME).files
    loader.exec_module(module)
    forget_sources(keep_files=True)  # the file may have added to sys.path
    return module
