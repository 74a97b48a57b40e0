command: python train.py --lr {lr} --optimizer {optimizer} --momentum {momentum} --seed {seed}
metrics: {val_loss: min}
search:
  lr: {low: 1e-5, high: 0.1, log: true}
  optimizer: {choices: [adam, sgd]}
  momentum: {low: 0, high: 0.9, when: {optimizer: sgd}}
start: [{optimizer: adam, lr: 0.03}, {optimizer: sgd, lr: 1e-4}, {optimizer: sgd, lr: 1e-5}]
budget: 3
prune: {grace: 2, reduction: 2}
