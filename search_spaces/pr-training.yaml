description: DNN-1's learning rate and width, ranked on validation images; give it train_images=FOLDER
task: phase_retrieval_training
params: {size: 128, epochs: 4}
grid:
  lr: [3e-4, 1e-3, 3e-3, 1e-2]
  width: [4, 8, 16]
resources: {gpu: auto}
