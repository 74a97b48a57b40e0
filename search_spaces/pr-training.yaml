description: DNN-1's learning rate and width, ranked on validation images; give it train_images=FOLDER
task: phase_retrieval
params: {method: dnn1, train: true, size: 128, epochs: 4, limit: 4}
grid:
  lr: [3e-4, 1e-3, 3e-3, 1e-2]
  width: [4, 8, 16]
objective: dnn1/val_psnr
resources: {gpu: auto}
