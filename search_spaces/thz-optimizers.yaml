# Rates are chosen at 0 dB. Add scene=usaf,object for both blocks of the table.
description: "THz Table 3: DOP against the per-pixel methods on a synthetic scene, at 32²"
task: thz_dop
params: {scene: usaf, psnr_db: 0, size: 32, iterations: 300}
grid:
  method: [dop, ppae, adamw, lbfgs]
  lr: [1e-3, 1e-2, 1e-1, 1]
seeds: 5
objective: loss
resources: {gpu: auto}
then:
  keep_best: [lr]
  grid: {psnr_db: [-20, -10, 0, 10]}
table:
  rows: [psnr_db, method]
  columns: [scene]
  metrics: [loss]
  statistics: [min, mean, max]
  published:
    source: Wong et al. (2022), supplement, Table 3
    note: The published figures are for the authors' own scans at 446² (pcb is their measured MetalPCB); our scenes and noise are our own.
    rows:
      - {scene: usaf, psnr_db: -20, method: ppae, loss.min: 29498.45, loss.mean: 38843.38, loss.max: 65652.0}
      - {scene: usaf, psnr_db: -20, method: lbfgs, loss.min: 38624.05, loss.mean: 38624.05, loss.max: 38624.05}
      - {scene: usaf, psnr_db: -20, method: adamw, loss.min: 35838.5, loss.mean: 35838.5, loss.max: 35838.5}
      - {scene: usaf, psnr_db: -20, method: dop, loss.min: 29746.34, loss.mean: 29802.03, loss.max: 29819.02}
      - {scene: usaf, psnr_db: -10, method: ppae, loss.min: 3020.54, loss.mean: 19326.69, loss.max: 35783.14}
      - {scene: usaf, psnr_db: -10, method: lbfgs, loss.min: 15620.1, loss.mean: 15620.1, loss.max: 15620.1}
      - {scene: usaf, psnr_db: -10, method: adamw, loss.min: 9243.03, loss.mean: 9243.03, loss.max: 9243.03}
      - {scene: usaf, psnr_db: -10, method: dop, loss.min: 3042.54, loss.mean: 3058.49, loss.max: 3080.95}
      - {scene: usaf, psnr_db: 0, method: ppae, loss.min: 312.73, loss.mean: 8107.89, loss.max: 39273.8}
      - {scene: usaf, psnr_db: 0, method: lbfgs, loss.min: 3730.37, loss.mean: 3730.37, loss.max: 3730.37}
      - {scene: usaf, psnr_db: 0, method: adamw, loss.min: 3698.46, loss.mean: 3698.46, loss.max: 3698.46}
      - {scene: usaf, psnr_db: 0, method: dop, loss.min: 315.1, loss.mean: 317.82, loss.max: 320.96}
      - {scene: usaf, psnr_db: 10, method: ppae, loss.min: 45.22, loss.mean: 7750.62, loss.max: 38507.01}
      - {scene: usaf, psnr_db: 10, method: lbfgs, loss.min: 1220.81, loss.mean: 1220.81, loss.max: 1220.81}
      - {scene: usaf, psnr_db: 10, method: adamw, loss.min: 1190.69, loss.mean: 1190.69, loss.max: 1190.69}
      - {scene: usaf, psnr_db: 10, method: dop, loss.min: 38.18, loss.mean: 40.82, loss.max: 45.26}
