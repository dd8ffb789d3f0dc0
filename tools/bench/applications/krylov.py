"""Screened diffusion with varying conductivity in a thin periodic slab, by PETSc's CG to 1e-10."""

import sys
from typing import Any

import numpy as np
from mpi4py import MPI
from numpy.typing import NDArray
from petsc4py import PETSc  # type: ignore[import]

SIDE = 192
LEAST_LAYERS = 8
SCREENING = 4e-3
# A shift and an axis for each of a cell's neighbours.
STEPS = [(shift, axis) for axis in range(3) for shift in (1, -1)]

Field = NDArray[Any]


class Problem:
    """The whole problem, which every rank builds."""

    def __init__(self, layers: int) -> None:
        shape = (layers, SIDE, SIDE)
        z, y, x = np.meshgrid(*(2 * np.pi * np.arange(n) / n for n in shape), indexing="ij")
        conductivity = np.exp(0.8 * np.sin(3 * x + z) * np.cos(2 * y))
        noise = np.random.default_rng(1).standard_normal(shape)
        self.source: Field = np.exp(4 * (np.cos(x - 1) + np.cos(y - 2) - 2)) + noise
        self.faces = [(conductivity + np.roll(conductivity, *step)) / 2 for step in STEPS]

    def matrix(self, rows: slice) -> Any:
        def of_rows(fields: list[Field]) -> Field:
            return np.stack([field.ravel()[rows] for field in fields], axis=1)

        index = np.arange(self.source.size, dtype=PETSc.IntType).reshape(self.source.shape)
        columns = of_rows([index] + [np.roll(index, *step) for step in STEPS])
        values = of_rows([SCREENING + sum(self.faces)] + [-face for face in self.faces])
        order = columns.argsort(axis=1)
        columns, values = (np.take_along_axis(part, order, axis=1) for part in (columns, values))
        starts = np.arange(0, columns.size + 1, columns.shape[1], dtype=PETSc.IntType)
        size = (len(columns), self.source.size)
        return PETSc.Mat().createAIJ((size, size), csr=(starts, columns.ravel(), values.ravel()))

    def residual(self, solution: Field) -> float:
        """Sends no message, so that no rounding of sends can hide it."""
        product = SCREENING * solution + sum(
            face * (solution - np.roll(solution, *step))
            for face, step in zip(self.faces, STEPS, strict=True)
        )
        return float(np.linalg.norm(self.source - product) / np.linalg.norm(self.source))


def conjugate_gradients(matrix: Any) -> Any:
    solver = PETSc.KSP().create()
    solver.setOperators(matrix)
    solver.setType("cg")
    solver.getPC().setType("jacobi")
    solver.setNormType(PETSc.KSP.NormType.UNPRECONDITIONED)
    solver.setTolerances(rtol=1e-10, max_it=3000)
    return solver


def main() -> None:
    world = MPI.COMM_WORLD
    # Ranks own whole layers, so each product with the matrix sends two full layers of doubles.
    layers = max(LEAST_LAYERS, world.size)
    cuts = np.arange(world.size + 1) * layers // world.size * SIDE * SIDE
    rows = slice(cuts[world.rank], cuts[world.rank + 1])
    problem = Problem(layers)
    matrix = problem.matrix(rows)
    solution, right = matrix.createVecs()
    right.array[:] = problem.source.ravel()[rows]
    solver = conjugate_gradients(matrix)
    solver.solve(right, solution)
    if solver.getConvergedReason() <= 0:
        sys.exit(f"no convergence, reason {solver.getConvergedReason()}")

    # As integers, to which no error bound applies.
    whole = np.empty(problem.source.shape)
    world.Gatherv(solution.array.view(np.int64), (whole.view(np.int64), np.diff(cuts)))
    if world.rank == 0:
        print(f"iterations {solver.getIterationNumber()}")
        print(f"claimed residual {solver.getResidualNorm() / np.linalg.norm(problem.source):.3e}")
        print(f"norm {np.linalg.norm(whole):.11e}")
        print(f"true residual {problem.residual(whole):.3e}")


if __name__ == "__main__":
    main()
