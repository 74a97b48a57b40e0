import numpy as np
import pytest

from thz_dop.files.scans import read_maps, read_scan, write_maps


@pytest.mark.parametrize("z_shape", [(-1,), (-1, 1), (1, -1)])
def test_every_format_reads_to_the_same_scan(save, variables, scan, z_shape):
    read = read_scan(save(variables | {"vector_z": scan.sampling.z.reshape(z_shape).astype(np.uint16)}))
    np.testing.assert_array_equal(read.data, scan.data, strict=True)
    np.testing.assert_array_equal(read.sampling.z, scan.sampling.z, strict=True)
    assert (read.sampling.omega, read.sampling.padding) == (np.pi / 9, 9)
    assert read.max_value == scan.max_value


def test_a_double_precision_line_scan_without_its_last_axis(save, variables, scan):
    line = scan.data[..., 3].astype(np.complex128)
    read = read_scan(save(variables | {"data": line, "NY": 1}))
    np.testing.assert_array_equal(read.data, line[..., None], strict=True)


@pytest.mark.parametrize("kept", [20, 200, 600, 100_000, -300, -9])
def test_a_truncated_file_is_called_so(save, variables, kept):
    path = save(variables)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(ValueError, match=f"{path.name} is truncated"):
        read_scan(path)


@pytest.mark.parametrize("name", ["data", "vector_z", "OMEGA", "ZERO_PADDING", "MAX_VALUE"])
def test_a_missing_variable_is_named(save, variables, name):
    del variables[name]
    with pytest.raises(ValueError, match=f"missing the variable {name};"):
        read_scan(save(variables))


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("NX", lambda n: n + 1, "size mismatch.*91×19×22 with NX = 20"),
        ("data", np.transpose, "size mismatch.*22×19×91 with NZ = 91"),
        ("data", lambda data: np.stack([data, data]), "data must be NZ×NX×NY"),
        ("data", np.abs, "data must hold complex numbers"),
        ("data", np.zeros_like, "largest magnitude in data, which is 0"),
        ("vector_z", lambda z: z[1:], "size mismatch: vector_z"),
        ("vector_z", np.ones_like, "vector_z's spacing"),
        ("vector_z", lambda z: z * 1e6, "vector_z's spacing"),
        ("OMEGA", lambda _: np.nan, "OMEGA must be finite"),
        ("OMEGA", lambda _: np.ones(3), "OMEGA must be one number"),
        ("ZERO_PADDING", lambda _: 0, "ZERO_PADDING must be positive"),
        ("MAX_VALUE", lambda value: value / 1000, "MAX_VALUE must be about"),
    ],
)
def test_an_inconsistent_variable_is_named(save, variables, name, change, message):
    with pytest.raises(ValueError, match=message):
        read_scan(save(variables | {name: change(variables[name])}))


def test_nan_samples_are_counted_and_located(save, variables):
    variables["data"][4, 5, 6:8] = np.nan
    with pytest.raises(ValueError, match=r"2 NaN .* index \(4, 5, 6\)"):
        read_scan(save(variables))


@pytest.mark.parametrize(("content", "message"), [(b"", "is empty"), (b"x,y\n1,2\n", "starts with b'x,y")])
def test_another_kind_of_file(tmp_path, content, message):
    (tmp_path / "scan.mat").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        read_scan(tmp_path / "scan.mat")


def test_written_maps_read_back_from_both_files(tmp_path, truth):
    paths = tmp_path / "maps.npz", tmp_path / "maps.mat"
    write_maps(truth, *paths)
    for path in paths:
        np.testing.assert_array_equal(read_maps(path, (19, 22)), truth)
        with pytest.raises(ValueError, match="amplitude must be 22×19, got 19×22"):
            read_maps(path, (22, 19))
