"""Fits a small network to the points in data/points.csv with Lightning, and keeps the best checkpoint."""

import argparse

import lightning as L
import numpy as np
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.loggers import MLFlowLogger
from torch import nn
from torch.utils.data import DataLoader


class Regressor(L.LightningModule):
    def __init__(self, lr, optimizer, momentum, width=16):
        super().__init__()
        self.save_hyperparameters()
        self.net = nn.Sequential(nn.Linear(1, width), nn.Tanh(), nn.Linear(width, 1))

    def training_step(self, batch):
        return nn.functional.mse_loss(self.net(batch[:, :1]), batch[:, 1:])

    def validation_step(self, batch):
        self.log("val_loss", self.training_step(batch), prog_bar=True)

    def configure_optimizers(self):
        if self.hparams.optimizer == "sgd":
            return torch.optim.SGD(self.parameters(), self.hparams.lr, momentum=self.hparams.momentum)
        return torch.optim.Adam(self.parameters(), self.hparams.lr)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--lr", type=float, default=0.01)
    parser.add_argument("--optimizer", default="adam")
    parser.add_argument("--momentum", type=float, default=0)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    L.seed_everything(args.seed)
    points = torch.tensor(np.loadtxt("data/points.csv", delimiter=","), dtype=torch.float32)
    trainer = L.Trainer(
        max_epochs=8,
        logger=MLFlowLogger(experiment_name="regression", tracking_uri="sqlite:///mlflow.db"),
        callbacks=[ModelCheckpoint(dirpath="checkpoints", filename="best", monitor="val_loss")],
    )
    trainer.fit(
        Regressor(args.lr, args.optimizer, args.momentum),
        DataLoader(points[::2], batch_size=8, shuffle=True),
        DataLoader(points[1::2], batch_size=64),
    )
