description: The front of PSNR against time per image, for deep iterative reconstruction
task: phase_retrieval
params: {method: dir, limit: 4}
search:
  m: {low: 1, high: 50, log: true}
  s: {low: 5, high: 100, log: true}
  n: {low: 10, high: 1000, log: true}
  t: {low: 1, high: 20, log: true}
  rounds: {low: 2, high: 100, log: true}
budget: 40
objective: [psnr, time_per_image_s]
resources: {gpu: auto}
