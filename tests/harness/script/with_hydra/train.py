"""Fits a polynomial to the points in data/points.csv by gradient descent."""

import logging
from pathlib import Path

import hydra
import numpy as np
from hydra.utils import to_absolute_path

log = logging.getLogger(__name__)


@hydra.main(version_base=None, config_path="conf", config_name="config")
def main(cfg):
    points = np.loadtxt(to_absolute_path(cfg.data.path), delimiter=",")
    features, targets = np.vander(points[:, 0], cfg.model.degree + 1), points[:, 1]
    weights = np.random.default_rng(cfg.seed).normal(0, 0.1, cfg.model.degree + 1)
    velocity = 0
    for epoch in range(1, cfg.epochs + 1):
        gradient = features[::2].T @ (features[::2] @ weights - targets[::2]) / len(targets[::2])
        velocity = cfg.optim.get("momentum", 0) * velocity + gradient
        weights -= cfg.optim.lr * velocity
        loss = np.mean((features[1::2] @ weights - targets[1::2]) ** 2)
        log.info("epoch=%d val_loss=%.6f", epoch, loss)
        np.save(Path.cwd() / "weights.npy", weights)


if __name__ == "__main__":
    main()
