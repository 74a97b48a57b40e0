# Three seeds, since one often sticks in a side lobe. With scan=FILE, add psnr_db=null to fit it as measured.
description: "THz: Optuna and ASHA over learning rate and architecture, at 32²"
task: thz_dop
params: {scene: usaf, psnr_db: 0, size: 32, iterations: 300}
search:
  lr: {low: 1e-3, high: 1, log: true}
  channels:
    choices: [[16, 32, 64, 128], [32, 32, 64, 64], [50, 20, 50, 100], [50, 20, 100, 210], [64, 64, 128, 128]]
  skip: {low: 4, high: 256, log: true}
budget: 24
seeds: 3
objective: loss
prune: {grace: 30, reduction: 3}
resources: {gpu: auto}
