# The learning rates are the paper's. Add scene=usaf,object,pcb for every block of the table, or scan=FILE.
description: "THz Table 4: 10% shot noise with total variation, at 32²"
task: thz_dop
params: {scene: usaf, psnr_db: 0, shot_noise: 0.1, tv: 1, size: 32, iterations: 300}
grid:
  - {method: [lbfgs], lr: [1]}
  - {method: [adamw], lr: [0.1]}
  - {method: [dop], lr: [0.01]}
seeds: 5
objective: regularized_loss
conditions: [tv]  # it is a part of this objective, so the smallest would always win
resources: {gpu: auto}
table:
  rows: [psnr_db, method]
  columns: [scene]
  metrics: [regularized_loss]
  statistics: [min, mean, max]
  published:
    source: Wong et al. (2022), supplement, Table 4
    note: The published figures are for the authors' own scans at 446² (pcb is their measured MetalPCB); our scenes and noise are our own.
    rows:
      - {scene: usaf, psnr_db: 0, method: lbfgs, regularized_loss.min: 10953.1, regularized_loss.mean: 10953.1, regularized_loss.max: 10953.1}
      - {scene: usaf, psnr_db: 0, method: adamw, regularized_loss.min: 5036.5, regularized_loss.mean: 5036.5, regularized_loss.max: 5036.5}
      - {scene: usaf, psnr_db: 0, method: dop, regularized_loss.min: 4819.6, regularized_loss.mean: 4831.2, regularized_loss.max: 4842.9}
