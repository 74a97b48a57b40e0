command: python train.py optim={optim} optim.lr={optim.lr} optim.momentum={optim.momentum} seed={seed}
metrics: {val_loss: min}
search:
  optim: {choices: [plain, heavy_ball]}
  optim.lr: {low: 1e-4, high: 1, log: true}
  optim.momentum: {low: 0, high: 0.9, when: {optim: heavy_ball}}
start: [{optim: plain, optim.lr: 1}, {optim: heavy_ball, optim.lr: 1e-3}, {optim: plain, optim.lr: 1e-4}]
budget: 5
prune: {grace: 2, reduction: 2}
