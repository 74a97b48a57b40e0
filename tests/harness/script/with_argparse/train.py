"""Fits a small network to the points in data/points.csv, and keeps the last weights."""

import argparse
from pathlib import Path

import numpy as np
import torch
from model import make_model

parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float, default=0.01)
parser.add_argument("--optimizer", choices=["adam", "sgd"], default="adam")
parser.add_argument("--momentum", type=float)
parser.add_argument("--epochs", type=int, default=8)
parser.add_argument("--seed", type=int, default=0)
args = parser.parse_args()
if args.optimizer == "adam" and args.momentum is not None:
    parser.error("adam takes no --momentum")

torch.manual_seed(args.seed)
points = torch.tensor(np.loadtxt("data/points.csv", delimiter=","), dtype=torch.float32)
train, val = points[::2], points[1::2]
model = make_model()
if args.optimizer == "sgd":
    optimizer = torch.optim.SGD(model.parameters(), args.lr, momentum=args.momentum or 0)
else:
    optimizer = torch.optim.Adam(model.parameters(), args.lr)

Path("checkpoints").mkdir(exist_ok=True)
for epoch in range(1, args.epochs + 1):
    for batch in train.split(8):
        loss = torch.nn.functional.mse_loss(model(batch[:, :1]), batch[:, 1:])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    val_loss = torch.nn.functional.mse_loss(model(val[:, :1]), val[:, 1:]).item()
    print(f"Epoch {epoch}/{args.epochs} | train_loss: {loss.item():.4f} | val_loss: {val_loss:.6f}")
    torch.save(model.state_dict(), "checkpoints/model.pt")
