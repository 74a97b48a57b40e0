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
resources: {gpu: auto}
