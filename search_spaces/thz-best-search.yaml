# Each seed draws its own training scene. The defaults are the configuration with the least product of the two means.
description: "THz: Optuna tunes method=best on twelve random training scenes"
task: thz_dop
params: {method: best, scene: random, scene_seed: null, psnr_db: -15}
search:
  smoothing: {low: 1, high: 8, log: true}
  edge_threshold: {low: 1.2, high: 4.5, log: true}
  cohesion: {low: 1, high: 12, log: true}
budget: 24
seeds: 12
objective: [rmse_depth, rmse_amplitude]
resources: {gpu: auto}
