description: Phase retrieval on four of scikit-image's photographs, HIO against deep iterative reconstruction
task: phase_retrieval
params: {limit: 4}
grid:
  method: [hio, dir]
  alpha: [2, 3, 4]
resources: {gpu: auto}
