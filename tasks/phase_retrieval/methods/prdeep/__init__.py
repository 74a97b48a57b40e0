"""`prdeep`: the baseline of Metzler et al. (2018)."""
