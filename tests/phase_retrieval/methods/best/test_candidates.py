import torch
from hypothesis import given
from hypothesis import strategies as st

from phase_retrieval.methods.best.candidates import align, survivors
from phase_retrieval.methods.best.resolutions import Whole
from phase_retrieval.problem.fourier import Magnitudes
from phase_retrieval.problem.measurement import measure


@given(down=st.integers(-6, 6), across=st.integers(-6, 6), turns=st.sampled_from([0, 2]))
def test_shifts_and_twins_are_undone(down, across, turns, image):
    truth = torch.nn.functional.pad(image(20, 27), (6, 6, 6, 6))
    assert torch.equal(align(truth.roll((down, across), (0, 1)).rot90(turns), truth), truth)


def test_good_candidates_are_merged_and_a_stagnated_one_comes_last(image):
    truth = image(48, 48)
    resolution = Whole(Magnitudes(measure(truth, 3, 0)[0]), (48, 48))
    one, other = truth + 4 * torch.randn(2, 48, 48, generator=torch.Generator().manual_seed(0))
    stagnated = (truth + truth.rot90(2)) / 2
    merged, *ranked = survivors(resolution, torch.stack([stagnated, one, other.rot90(2)]), 4)
    assert torch.dist(align(merged, truth), truth) < 0.75 * torch.dist(one, truth)
    assert torch.equal(ranked[-1], stagnated)
