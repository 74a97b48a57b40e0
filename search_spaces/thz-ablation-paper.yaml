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
