defaults:
  - optim: plain
  - _self_

seed: 0
epochs: 8
data:
  path: data/points.csv
model:
  degree: 3
hydra:
  job:
    chdir: true
