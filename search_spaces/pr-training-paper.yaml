description: DNN-1's learning rate and width at the paper's size, for GPUs; give it train_images=FOLDER
task: phase_retrieval_training
params: {crops: 1, train_m: 50, train_n: 1000, patch: 256, epochs: 250}
grid:
  - {optimiser: [sgd], loss: [mse], lr: [1e-3, 1e-2, 1e-1], width: [16, 32, 64]}  # the paper's pairing
  - {optimiser: [adamw], loss: [log_mse], lr: [3e-4, 1e-3, 3e-3], width: [16, 32, 64]}
resources: {gpu: auto}
