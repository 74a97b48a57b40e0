# Rates are chosen at 0 dB. Add scene=usaf,object,pcb for every block of the table.
description: "THz Table 1: four U-nets, each at its best learning rate, at 32²"
task: thz_dop
params: {scene: usaf, psnr_db: 0, size: 32, iterations: 300}
grid:
  network: [unet, unet_skip, unet_bottleneck, proposed]
  lr: [1e-3, 1e-2, 1e-1, 1]
seeds: 5
objective: loss
resources: {gpu: auto}
then:
  keep_best: [lr]
  grid: {psnr_db: [-20, -10, 0, 10]}
table:
  rows: [psnr_db, network]
  columns: [scene]
  metrics: [loss]
  statistics: [min, mean, max]
  published:
    source: Wong et al. (2022), supplement, Table 1
    note: The published figures are for the authors' own scans at 446² (pcb is their measured MetalPCB); our scenes and noise are our own.
    rows:
      - {scene: usaf, psnr_db: -20, network: unet, loss.min: 31145.93, loss.mean: 37539.14, loss.max: 62445.44}
      - {scene: usaf, psnr_db: -20, network: unet_skip, loss.min: 29799.38, loss.mean: 44513.64, loss.max: 66699.85}
      - {scene: usaf, psnr_db: -20, network: unet_bottleneck, loss.min: 30948.27, loss.mean: 31022.22, loss.max: 31080.66}
      - {scene: usaf, psnr_db: -20, network: proposed, loss.min: 29746.34, loss.mean: 29802.03, loss.max: 29819.02}
      - {scene: usaf, psnr_db: -10, network: unet, loss.min: 3216.02, loss.mean: 10928.21, loss.max: 41705.13}
      - {scene: usaf, psnr_db: -10, network: unet_skip, loss.min: 3020.85, loss.mean: 3031.51, loss.max: 3050.1}
      - {scene: usaf, psnr_db: -10, network: unet_bottleneck, loss.min: 3196.11, loss.mean: 10624.38, loss.max: 40263.39}
      - {scene: usaf, psnr_db: -10, network: proposed, loss.min: 3042.54, loss.mean: 3058.49, loss.max: 3080.95}
      - {scene: usaf, psnr_db: 0, network: unet, loss.min: 343.63, loss.mean: 345.74, loss.max: 349.03}
      - {scene: usaf, psnr_db: 0, network: unet_skip, loss.min: 313.34, loss.mean: 517.48, loss.max: 1324.67}
      - {scene: usaf, psnr_db: 0, network: unet_bottleneck, loss.min: 342.51, loss.mean: 347.6, loss.max: 354.28}
      - {scene: usaf, psnr_db: 0, network: proposed, loss.min: 315.1, loss.mean: 317.82, loss.max: 320.96}
      - {scene: usaf, psnr_db: 10, network: unet, loss.min: 43.01, loss.mean: 46.56, loss.max: 48.75}
      - {scene: usaf, psnr_db: 10, network: unet_skip, loss.min: 35.99, loss.mean: 38.94, loss.max: 41.94}
      - {scene: usaf, psnr_db: 10, network: unet_bottleneck, loss.min: 54.54, loss.mean: 60.47, loss.max: 73.15}
      - {scene: usaf, psnr_db: 10, network: proposed, loss.min: 38.18, loss.mean: 40.82, loss.max: 45.26}
