description: PSNR against effort for method=best, and at three noise levels, beside dir
task: phase_retrieval
params: {method: best, limit: 4}
grid:
  - effort: [0.1, 0.3, 1, 2.5]
  - {alpha: [2, 4]}
  - {method: [dir], alpha: [2, 3, 4]}
resources: {gpu: auto}
