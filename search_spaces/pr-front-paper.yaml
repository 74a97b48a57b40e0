description: The front of PSNR against time at the paper's size, for GPUs; give it images= and train_images=
task: phase_retrieval
params:
  method: dir
  # As in the paper: width 64, one pair an image, the full initialisation and the plain loop.
  train: true
  relaxation: 1
  turn: false
  crops: 1
  train_m: 50
  train_n: 1000
  train_rounds: 200
  patch: 256
  width: 64
  epochs: 250
  lr: 1e-3
search:
  m: {low: 1, high: 100, log: true}
  s: {low: 5, high: 200, log: true}
  n: {low: 10, high: 2000, log: true}
  t: {low: 1, high: 20, log: true}
  rounds: {low: 2, high: 200, log: true}
budget: 200
objective: [psnr, time_per_image_s]
resources: {gpu: auto}
