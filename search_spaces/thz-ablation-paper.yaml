# Rates are chosen with no noise added, as the paper does on its measured board: pass it as scan=FILE.
# For the synthetic blocks of the table, add scene=usaf,object.
description: "THz Table 1: four U-nets, each at its best learning rate, at the paper's size"
task: thz_dop
params: {scene: pcb, size: 446, iterations: 1200}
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
      - {scene: pcb, psnr_db: null, network: unet, loss.min: 58.87, loss.mean: 62.95, loss.max: 69.33}
      - {scene: pcb, psnr_db: null, network: unet_skip, loss.min: 56.55, loss.mean: 57.63, loss.max: 61.2}
      - {scene: pcb, psnr_db: null, network: unet_bottleneck, loss.min: 60.16, loss.mean: 63.81, loss.max: 67.04}
      - {scene: pcb, psnr_db: null, network: proposed, loss.min: 56.78, loss.mean: 57.56, loss.max: 58.25}
      - {scene: pcb, psnr_db: -20, network: unet, loss.min: 32365.39, loss.mean: 47598.25, loss.max: 58154.44}
      - {scene: pcb, psnr_db: -20, network: unet_skip, loss.min: 30851.79, loss.mean: 35825.0, loss.max: 54943.34}
      - {scene: pcb, psnr_db: -20, network: unet_bottleneck, loss.min: 32064.11, loss.mean: 32121.31, loss.max: 32196.63}
      - {scene: pcb, psnr_db: -20, network: proposed, loss.min: 30797.56, loss.mean: 30871.59, loss.max: 30918.26}
      - {scene: pcb, psnr_db: -10, network: unet, loss.min: 3303.06, loss.mean: 3362.96, loss.max: 3465.76}
      - {scene: pcb, psnr_db: -10, network: unet_skip, loss.min: 3264.36, loss.mean: 8401.39, loss.max: 28943.87}
      - {scene: pcb, psnr_db: -10, network: unet_bottleneck, loss.min: 3311.45, loss.mean: 3369.38, loss.max: 3431.25}
      - {scene: pcb, psnr_db: -10, network: proposed, loss.min: 3267.41, loss.mean: 3271.89, loss.max: 3278.23}
      - {scene: pcb, psnr_db: 0, network: unet, loss.min: 422.88, loss.mean: 5552.23, loss.max: 26033.73}
      - {scene: pcb, psnr_db: 0, network: unet_skip, loss.min: 395.64, loss.mean: 5523.62, loss.max: 26032.38}
      - {scene: pcb, psnr_db: 0, network: unet_bottleneck, loss.min: 415.69, loss.mean: 423.5, loss.max: 428.74}
      - {scene: pcb, psnr_db: 0, network: proposed, loss.min: 397.34, loss.mean: 400.09, loss.max: 403.63}
      - {scene: pcb, psnr_db: 10, network: unet, loss.min: 117.14, loss.mean: 5241.37, loss.max: 25729.74}
      - {scene: pcb, psnr_db: 10, network: unet_skip, loss.min: 109.12, loss.mean: 109.93, loss.max: 110.91}
      - {scene: pcb, psnr_db: 10, network: unet_bottleneck, loss.min: 118.03, loss.mean: 121.15, loss.max: 124.82}
      - {scene: pcb, psnr_db: 10, network: proposed, loss.min: 109.69, loss.mean: 111.22, loss.max: 113.76}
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
      - {scene: object, psnr_db: -20, network: unet, loss.min: 32059.66, loss.mean: 38232.22, loss.max: 60389.1}
      - {scene: object, psnr_db: -20, network: unet_skip, loss.min: 29860.43, loss.mean: 30048.3, loss.max: 30240.42}
      - {scene: object, psnr_db: -20, network: unet_bottleneck, loss.min: 31813.17, loss.mean: 31947.22, loss.max: 32187.62}
      - {scene: object, psnr_db: -20, network: proposed, loss.min: 29668.97, loss.mean: 29729.65, loss.max: 29823.52}
      - {scene: object, psnr_db: -10, network: unet, loss.min: 3422.17, loss.mean: 9481.55, loss.max: 33048.26}
      - {scene: object, psnr_db: -10, network: unet_skip, loss.min: 3095.52, loss.mean: 10106.76, loss.max: 30638.85}
      - {scene: object, psnr_db: -10, network: unet_bottleneck, loss.min: 3535.84, loss.mean: 3633.48, loss.max: 3696.07}
      - {scene: object, psnr_db: -10, network: proposed, loss.min: 3088.49, loss.mean: 3276.31, loss.max: 3343.63}
      - {scene: object, psnr_db: 0, network: unet, loss.min: 406.96, loss.mean: 612.38, loss.max: 885.45}
      - {scene: object, psnr_db: 0, network: unet_skip, loss.min: 323.21, loss.mean: 381.05, loss.max: 571.84}
      - {scene: object, psnr_db: 0, network: unet_bottleneck, loss.min: 387.25, loss.mean: 460.56, loss.max: 673.18}
      - {scene: object, psnr_db: 0, network: proposed, loss.min: 323.11, loss.mean: 387.28, loss.max: 588.9}
      - {scene: object, psnr_db: 10, network: unet, loss.min: 75.92, loss.mean: 98.85, loss.max: 112.52}
      - {scene: object, psnr_db: 10, network: unet_skip, loss.min: 40.02, loss.mean: 101.67, loss.max: 317.85}
      - {scene: object, psnr_db: 10, network: unet_bottleneck, loss.min: 90.64, loss.mean: 100.37, loss.max: 121.63}
      - {scene: object, psnr_db: 10, network: proposed, loss.min: 48.85, loss.mean: 106.93, loss.max: 289.59}
