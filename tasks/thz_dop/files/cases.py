"""The scans that `scan=` names, each with its true maps from `truth=`."""

from pathlib import Path
from typing import NamedTuple

from harness import files_in
from thz_dop.files.scans import read_maps, read_scan
from thz_dop.problem.model import Maps, Scan

SUFFIXES = (".mat", ".npz", ".h5", ".hdf5")


class Case(NamedTuple):
    """`name` is the scan's path inside its folder, without the suffix. A file given alone has none."""

    name: str
    scan: Path
    truth: Path | None

    def read(self) -> tuple[Scan, Maps | None]:
        scan = read_scan(self.scan)
        return scan, read_maps(self.truth, scan.data.shape[1:]) if self.truth else None


def find_cases(scan: Path, truth: Path | None) -> list[Case]:
    if truth and truth.is_dir() != scan.is_dir():
        raise ValueError(f"scan and truth must be two files or two folders, got {scan} and {truth}")
    if not scan.is_dir():
        return [Case("", scan, truth)]
    scans = by_name(scan, other=truth)
    truths = by_name(truth, other=scan) if truth else {}
    if truth:
        require_all(scans, truths, f"every scan needs true maps of the same name in {truth}")
        require_all(truths, scans, f"all true maps need a scan of the same name in {scan}")
    return [Case(name, path, truths.get(name)) for name, path in scans.items()]


def by_name(folder: Path, other: Path | None) -> dict[str, Path]:
    """Where the `other` folder lies inside this one, its files are left out."""
    found: dict[str, Path] = {}
    for path in files_in(folder):
        elsewhere = other and other != folder and other.is_relative_to(folder) and path.is_relative_to(other)
        if elsewhere or path.suffix.lower() not in SUFFIXES:
            continue
        name = path.relative_to(folder).with_suffix("").as_posix()
        if name in found:
            raise ValueError(f"files must differ in more than their suffix, got {found[name]} and {path}")
        found[name] = path
    if not found:
        raise ValueError(
            f"a folder must hold a file that ends in {', '.join(SUFFIXES)}; got none in {folder}"
        )
    return found


def require_all(files: dict[str, Path], partners: dict[str, Path], rule: str) -> None:
    if alone := [name for name in files if name not in partners]:
        more = f" and {len(alone) - 5} more" if len(alone) > 5 else ""
        raise ValueError(f"{rule}, got none for {', '.join(alone[:5])}{more}")
