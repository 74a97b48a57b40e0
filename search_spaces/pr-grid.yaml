description: Deep iterative reconstruction over α, t, m and s
task: phase_retrieval
params: {method: dir, limit: 4}
grid:
  alpha: [2, 3, 4]
  m: [5, 50]
  s: [10, 50]
  t: [2, 5, 10]
resources: {gpu: auto}
