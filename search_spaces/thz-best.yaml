# best draws nothing, so its seeds agree. For scenes that it was not designed on, add scene=random scene_seed=200,201,202.
description: "THz: method=best against DOP at its defaults, on three scenes at three noise levels"
task: thz_dop
grid:
  method: [best, dop]
  scene: [usaf, object, pcb]
  psnr_db: [-20, -10, 0]
seeds: 5
objective: rmse_depth
resources: {gpu: auto}
table:
  rows: [psnr_db, method]
  columns: [scene]
  metrics: [rmse_depth, rmse_amplitude, rmse_width, rmse_phase, runtime_s]
  statistics: [mean]
