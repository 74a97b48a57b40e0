# Rates are chosen at 0 dB. Add scene=usaf,object for both blocks of the table.
description: "THz Table 3: DOP against the per-pixel methods on a synthetic scene, at the paper's size"
task: thz_dop
params: {scene: usaf, psnr_db: 0, size: 446, iterations: 1200}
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
      - {scene: object, psnr_db: -20, method: ppae, loss.min: 30073.29, loss.mean: 30163.7, loss.max: 30254.1}
      - {scene: object, psnr_db: -20, method: lbfgs, loss.min: 49725.6, loss.mean: 49725.6, loss.max: 49725.6}
      - {scene: object, psnr_db: -20, method: adamw, loss.min: 36259.96, loss.mean: 36259.96, loss.max: 36259.96}
      - {scene: object, psnr_db: -20, method: dop, loss.min: 29668.97, loss.mean: 29729.65, loss.max: 29823.52}
      - {scene: object, psnr_db: -10, method: ppae, loss.min: 3091.6, loss.mean: 13342.05, loss.max: 28511.46}
      - {scene: object, psnr_db: -10, method: lbfgs, loss.min: 13370.01, loss.mean: 13370.01, loss.max: 13370.01}
      - {scene: object, psnr_db: -10, method: adamw, loss.min: 10202.86, loss.mean: 10202.86, loss.max: 10202.86}
      - {scene: object, psnr_db: -10, method: dop, loss.min: 3088.49, loss.mean: 3276.31, loss.max: 3343.63}
      - {scene: object, psnr_db: 0, method: ppae, loss.min: 340.81, loss.mean: 5170.08, loss.max: 19096.94}
      - {scene: object, psnr_db: 0, method: lbfgs, loss.min: 7027.83, loss.mean: 7027.83, loss.max: 7027.83}
      - {scene: object, psnr_db: 0, method: adamw, loss.min: 4032.16, loss.mean: 4032.16, loss.max: 4032.16}
      - {scene: object, psnr_db: 0, method: dop, loss.min: 323.11, loss.mean: 387.28, loss.max: 588.9}
      - {scene: object, psnr_db: 10, method: ppae, loss.min: 44.9, loss.mean: 2741.44, loss.max: 8798.07}
      - {scene: object, psnr_db: 10, method: lbfgs, loss.min: 16733.44, loss.mean: 16733.44, loss.max: 16733.44}
      - {scene: object, psnr_db: 10, method: adamw, loss.min: 1711.49, loss.mean: 1711.49, loss.max: 1711.49}
      - {scene: object, psnr_db: 10, method: dop, loss.min: 48.85, loss.mean: 106.93, loss.max: 289.59}
