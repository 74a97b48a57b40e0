"""THz model-parameter estimation with a deep optimization prior (Wong et al., WACV 2022)."""
