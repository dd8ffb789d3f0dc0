"""Collectives of mpi4py, on NumPy buffers and on pickled objects."""

import numpy as np
from mpi4py import MPI
from numpy.testing import assert_array_equal
from numpy.typing import NDArray

comm = MPI.COMM_WORLD
rank, ranks = comm.rank, comm.size
LENGTH = 60_000 * ranks


def data(owner: int) -> NDArray[np.float64]:
    """Whole numbers, so that a sum is exact in any order."""
    return np.random.default_rng(owner).integers(0, 1000, LENGTH).astype(float)


everyone = np.array([data(owner) for owner in range(ranks)])

field = data(rank)
comm.Bcast(field, root=ranks - 1)
assert_array_equal(field, everyone[-1])

total = data(rank)
comm.Allreduce(MPI.IN_PLACE, total)
assert_array_equal(total, everyone.sum(axis=0))

counts = [1000 * owner for owner in range(ranks)]
gathered = np.empty(sum(counts))
comm.Allgatherv(data(rank)[: counts[rank]], [gathered, counts])
assert_array_equal(
    gathered, np.concatenate([row[:n] for row, n in zip(everyone, counts, strict=True)])
)

exchanged = np.empty(LENGTH)
comm.Alltoall(data(rank), exchanged)
assert_array_equal(exchanged, everyone.reshape(ranks, ranks, -1)[:, rank].ravel())

model = {"name": "Bernoulli" * 50_000, "weights": list(range(100_000))}
assert comm.bcast(model if rank == 0 else None) == model
assert comm.allgather("x" * 100_000 * rank) == ["x" * 100_000 * r for r in range(ranks)]
assert comm.alltoall([(rank, to) for to in range(ranks)]) == [(r, rank) for r in range(ranks)]

print("finished")
