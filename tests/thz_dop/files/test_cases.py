import pytest

from thz_dop.files.cases import find_cases


def touch(folder, names):
    for name in names.split():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


@pytest.mark.parametrize("truths", ["truths", "scans/truths"])
def test_scans_meet_their_truths_by_name_whatever_the_format_and_strays_are_ignored(tmp_path, truths):
    touch(tmp_path / "scans", "b.MAT a.1.npz day2/b.h5 notes.txt ._b.MAT .DS_Store __MACOSX/b.mat")
    touch(tmp_path / truths, "b.npz a.1.mat day2/b.npz b.png")
    cases = find_cases(tmp_path / "scans", tmp_path / truths)
    assert [(case.name, case.scan.name, case.truth.name) for case in cases] == [
        ("a.1", "a.1.npz", "a.1.mat"),
        ("b", "b.MAT", "b.npz"),
        ("day2/b", "b.h5", "b.npz"),
    ]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ("s/a.mat s/b.mat t/a.npz", "every scan needs true maps of the same name in .*, got none for b$"),
        ("s/a.mat t/a.npz t/c.npz", "all true maps need a scan of the same name in .*, got none for c$"),
        ("s/a.mat s/a.npz t/a.npz", "differ in more than their suffix, got .*a.mat and .*a.npz"),
        ("s/a.txt t/a.npz", "must hold a file that ends in .mat, .npz"),
        ("s/a.mat t", "two files or two folders"),
        ("s t/a.npz", "two files or two folders"),
    ],
)
def test_a_mismatch_is_named(tmp_path, files, message):
    touch(tmp_path, files)
    with pytest.raises(ValueError, match=message):
        find_cases(tmp_path / "s", tmp_path / "t")
