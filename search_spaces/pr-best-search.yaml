description: The Optuna search behind the defaults of method=best; give it images=TRAINING_FOLDER or split=train
task: phase_retrieval
params: {method: best, limit: 10, effort: 0.4}
search:
  best_heat: {low: 0.15, high: 0.45, log: true}
  best_cool: {low: 0.035, high: 0.1, log: true}
  best_sigma: {low: 1.6, high: 3.0, log: true}
  best_hold: {low: 0.15, high: 0.5}
  best_gain: {low: 2.5, high: 3.2}
  best_memory: {low: 0.1, high: 0.5}
  best_jitter: {low: 0.45, high: 0.9}
  best_doubt: {low: 0.25, high: 1.2, log: true}
budget: 21
resources: {gpu: auto}
