description: Both tasks and the harness's own overhead, for `harness nightly nightly`
sweeps:
  - name: phase-retrieval
    task: phase_retrieval
    params: {size: 128, limit: 2, m: 8, s: 50, n: 300}
    grid:
      - method: [hio, dir]
      - {method: [best], effort: [0.1]}
    seeds: 3
  - name: thz
    task: thz_dop
    params: {scene: usaf, psnr_db: 0, size: 32, iterations: 50}
    grid:
      method: [dop, adamw, best]
    seeds: 3
  - name: overhead
    task: ./overhead.py:overhead
    params: {trials: 400}
