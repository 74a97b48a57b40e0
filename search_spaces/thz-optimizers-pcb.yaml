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
