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
