# Rates are chosen with no noise added, as the paper does on its measured board: pass it as scan=FILE.
description: "THz Table 2: every method and initialisation on a circuit board, at 32²"
task: thz_dop
params: {scene: pcb, size: 32, iterations: 300}
grid:
  - method: [dop, ppae]
    lr: [1e-3, 1e-2, 1e-1, 1]
  - method: [adamw, lbfgs]
    init: [physics, random]
    lr: [1e-3, 1e-2, 1e-1, 1]
seeds: 5
objective: loss
resources: {gpu: auto}
then:
  keep_best: [lr]
  grid: {psnr_db: [-20, -10, 0, 10]}
table:
  rows: [psnr_db, method, init]
  columns: [scene]
  metrics: [loss]
  statistics: [min, mean, max]
  published:
    source: Wong et al. (2022), supplement, Table 2
    note: The published figures are for the authors' own scans at 446² (pcb is their measured MetalPCB); our scenes and noise are our own.
    rows:
      - {scene: pcb, psnr_db: null, method: ppae, loss.min: 56.89, loss.mean: 3372.63, loss.max: 16615.59}
      - {scene: pcb, psnr_db: null, method: lbfgs, init: physics, loss.min: 218.02, loss.mean: 218.02, loss.max: 218.02}
      - {scene: pcb, psnr_db: null, method: lbfgs, init: random, loss.min: 15008.87, loss.mean: 15465.89, loss.max: 15904.82}
      - {scene: pcb, psnr_db: null, method: adamw, init: physics, loss.min: 61.32, loss.mean: 61.32, loss.max: 61.32}
      - {scene: pcb, psnr_db: null, method: adamw, init: random, loss.min: 12665.03, loss.mean: 12677.52, loss.max: 12688.49}
      - {scene: pcb, psnr_db: null, method: dop, init: random, loss.min: 56.78, loss.mean: 57.56, loss.max: 58.25}
      - {scene: pcb, psnr_db: -20, method: ppae, loss.min: 30800.43, loss.mean: 34927.94, loss.max: 51007.51}
      - {scene: pcb, psnr_db: -20, method: lbfgs, init: physics, loss.min: 39766.81, loss.mean: 39766.81, loss.max: 39766.81}
      - {scene: pcb, psnr_db: -20, method: lbfgs, init: random, loss.min: 73667.7, loss.mean: 105352.48, loss.max: 126876.18}
      - {scene: pcb, psnr_db: -20, method: adamw, init: physics, loss.min: 36100.08, loss.mean: 36100.08, loss.max: 36100.08}
      - {scene: pcb, psnr_db: -20, method: adamw, init: random, loss.min: 49546.92, loss.mean: 49608.79, loss.max: 49643.1}
      - {scene: pcb, psnr_db: -20, method: dop, init: random, loss.min: 30797.56, loss.mean: 30871.59, loss.max: 30918.26}
      - {scene: pcb, psnr_db: -10, method: ppae, loss.min: 3217.44, loss.mean: 3232.18, loss.max: 3252.32}
      - {scene: pcb, psnr_db: -10, method: lbfgs, init: physics, loss.min: 10488.53, loss.mean: 10488.53, loss.max: 10488.53}
      - {scene: pcb, psnr_db: -10, method: lbfgs, init: random, loss.min: 59122.06, loss.mean: 85814.26, loss.max: 107167.15}
      - {scene: pcb, psnr_db: -10, method: adamw, init: physics, loss.min: 7380.64, loss.mean: 7380.64, loss.max: 7380.64}
      - {scene: pcb, psnr_db: -10, method: adamw, init: random, loss.min: 21559.17, loss.mean: 21591.09, loss.max: 21636.72}
      - {scene: pcb, psnr_db: -10, method: dop, init: random, loss.min: 3267.41, loss.mean: 3271.89, loss.max: 3278.23}
      - {scene: pcb, psnr_db: 0, method: ppae, loss.min: 395.7, loss.mean: 408.61, loss.max: 436.22}
      - {scene: pcb, psnr_db: 0, method: lbfgs, init: physics, loss.min: 1967.64, loss.mean: 1967.64, loss.max: 1967.64}
      - {scene: pcb, psnr_db: 0, method: lbfgs, init: random, loss.min: 60312.11, loss.mean: 63289.9, loss.max: 66334.08}
      - {scene: pcb, psnr_db: 0, method: adamw, init: physics, loss.min: 965.0, loss.mean: 965.0, loss.max: 965.0}
      - {scene: pcb, psnr_db: 0, method: adamw, init: random, loss.min: 18182.68, loss.mean: 18226.71, loss.max: 18247.48}
      - {scene: pcb, psnr_db: 0, method: dop, init: random, loss.min: 397.34, loss.mean: 400.09, loss.max: 403.63}
      - {scene: pcb, psnr_db: 10, method: ppae, loss.min: 108.96, loss.mean: 112.16, loss.max: 114.37}
      - {scene: pcb, psnr_db: 10, method: lbfgs, init: physics, loss.min: 240.86, loss.mean: 240.86, loss.max: 240.86}
      - {scene: pcb, psnr_db: 10, method: lbfgs, init: random, loss.min: 22642.91, loss.mean: 27453.51, loss.max: 32264.1}
      - {scene: pcb, psnr_db: 10, method: adamw, init: physics, loss.min: 135.92, loss.mean: 135.92, loss.max: 135.92}
      - {scene: pcb, psnr_db: 10, method: adamw, init: random, loss.min: 17422.87, loss.mean: 17439.26, loss.max: 17464.49}
      - {scene: pcb, psnr_db: 10, method: dop, init: random, loss.min: 109.69, loss.mean: 111.22, loss.max: 113.76}
