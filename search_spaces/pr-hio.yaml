description: HIO over the noise level α, the number of starts m and their length s
task: phase_retrieval
params: {method: hio, limit: 4}
grid:
  alpha: [2, 3, 4]
  m: [5, 50]
  s: [10, 50]
resources: {gpu: auto}
