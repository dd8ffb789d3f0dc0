"""Data-parallel training of a 512-2048-512-10 ReLU network, with 8.4 MB of float32 gradients."""

import argparse

import numpy as np
from mpi4py import MPI
from numpy.typing import NDArray

SHAPES = [(512, 2048), (2048, 512), (512, 10)]
INPUTS, CLASSES = SHAPES[0][0], SHAPES[-1][1]
ENDS = np.cumsum([rows * columns for rows, columns in SHAPES])
STEPS = 60
BATCH = 64
TEST_BATCH = 2000
LEARNING_RATE = 0.05

Reals = NDArray[np.float32]
Labels = NDArray[np.int64]


def layers_of(vector: Reals) -> list[Reals]:
    """Views, so that one call can reduce all layers."""
    return [
        part.reshape(shape) for part, shape in zip(np.split(vector, ENDS[:-1]), SHAPES, strict=True)
    ]


def draw_batch(random: np.random.Generator, centres: Reals, size: int) -> tuple[Reals, Labels]:
    labels = random.integers(CLASSES, size=size)
    return centres[labels] + random.standard_normal((size, INPUTS), np.float32), labels


def forward(layers: list[Reals], inputs: Reals) -> tuple[list[Reals], Reals]:
    """Each layer's input, and each class's probability."""
    activations = [inputs]
    for layer in layers[:-1]:
        activations.append(np.maximum(activations[-1] @ layer, 0))
    odds = np.exp(activations[-1] @ layers[-1])
    return activations, odds / odds.sum(1, keepdims=True)


def train(comm: MPI.Intracomm, weights: Reals, centres: Reals, overlap: bool) -> None:
    random = np.random.default_rng(1 + comm.rank)
    gradient = np.empty_like(weights)
    layers, layer_gradients = layers_of(weights), layers_of(gradient)
    for _ in range(STEPS):
        inputs, labels = draw_batch(random, centres, BATCH)
        activations, error = forward(layers, inputs)
        error[np.arange(BATCH), labels] -= 1
        error /= BATCH
        pending = []
        for i in reversed(range(len(layers))):
            np.matmul(activations[i].T, error, out=layer_gradients[i])
            if overlap:
                pending.append(comm.Iallreduce(MPI.IN_PLACE, layer_gradients[i]))
            if i > 0:
                error = (error @ layers[i].T) * (activations[i] > 0)
        if overlap:
            MPI.Request.Waitall(pending)
        else:
            comm.Allreduce(MPI.IN_PLACE, gradient)
        weights -= np.float32(LEARNING_RATE / comm.size) * gradient


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--overlap", action="store_true", help="one Iallreduce for each layer")
    parser.add_argument("--replicas", action="store_true", help="compare the ranks' weights")
    options = parser.parse_args()

    comm = MPI.COMM_WORLD
    shared = np.random.default_rng(0)
    weights = np.empty(ENDS[-1], np.float32)
    for layer in layers_of(weights):
        layer[:] = shared.standard_normal(layer.shape) * (2 / len(layer)) ** 0.5
    centres = 0.15 * shared.standard_normal((CLASSES, INPUTS), np.float32)
    comm.Bcast(weights)
    train(comm, weights, centres, options.overlap)

    inputs, labels = draw_batch(shared, centres, TEST_BATCH)
    _, probabilities = forward(layers_of(weights), inputs)
    loss = -np.log(probabilities[np.arange(TEST_BATCH), labels]).mean()
    if comm.rank == 0:
        print(f"loss {loss:.6f} accuracy {(probabilities.argmax(1) == labels).mean():.4f}")
    if options.replicas:
        apart = np.ptp(comm.allgather(weights), axis=0).max()
        if comm.rank == 0:
            print(f"replicas differ by up to {apart:g}")


if __name__ == "__main__":
    main()
