# The learning rates are the paper's. Add scene=usaf,object,pcb for every block of the table, or scan=FILE.
description: "THz Table 4: 10% shot noise with total variation, at the paper's size"
task: thz_dop
params: {scene: usaf, psnr_db: 0, shot_noise: 0.1, tv: 1, size: 446, iterations: 1200}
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
      - {scene: pcb, psnr_db: 0, method: lbfgs, regularized_loss.min: 2034.9, regularized_loss.mean: 2034.9, regularized_loss.max: 2034.9}
      - {scene: pcb, psnr_db: 0, method: adamw, regularized_loss.min: 1670.4, regularized_loss.mean: 1670.4, regularized_loss.max: 1670.4}
      - {scene: pcb, psnr_db: 0, method: dop, regularized_loss.min: 941.6, regularized_loss.mean: 967.3, regularized_loss.max: 980.8}
      - {scene: usaf, psnr_db: 0, method: lbfgs, regularized_loss.min: 10953.1, regularized_loss.mean: 10953.1, regularized_loss.max: 10953.1}
      - {scene: usaf, psnr_db: 0, method: adamw, regularized_loss.min: 5036.5, regularized_loss.mean: 5036.5, regularized_loss.max: 5036.5}
      - {scene: usaf, psnr_db: 0, method: dop, regularized_loss.min: 4819.6, regularized_loss.mean: 4831.2, regularized_loss.max: 4842.9}
      - {scene: object, psnr_db: 0, method: lbfgs, regularized_loss.min: 7771.8, regularized_loss.mean: 7771.8, regularized_loss.max: 7771.8}
      - {scene: object, psnr_db: 0, method: adamw, regularized_loss.min: 4329.7, regularized_loss.mean: 4329.7, regularized_loss.max: 4329.7}
      - {scene: object, psnr_db: 0, method: dop, regularized_loss.min: 4253.8, regularized_loss.mean: 4271.7, regularized_loss.max: 4289.1}
