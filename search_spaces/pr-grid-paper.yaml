description: The α × t × m × s grid at the paper's size, for GPUs; give it images= and train_images=
task: phase_retrieval
params:
  method: dir
  rounds: 200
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
grid:
  alpha: [2, 3, 4]
  m: [1, 10, 50]
  s: [10, 50, 100]
  t: [1, 2, 5, 10, 20]
seeds: 5
resources: {gpu: auto}
