"""Pseudo-spectral Navier-Stokes with mpi4py-fft: a Taylor-Green vortex plus seeded noise."""

from typing import Any

import numpy as np
from mpi4py import MPI
from mpi4py_fft import PFFT
from numpy.typing import NDArray

POINTS = 96
VISCOSITY = 1e-3
TIME_STEP = 0.01
STEPS = 10

# The three components of a vector field, at this rank's points or wave numbers.
Field = NDArray[np.number[Any]]


def cross(a: Field, b: Field) -> Field:
    return np.array([a[i - 2] * b[i - 1] - a[i - 1] * b[i - 2] for i in range(3)])


class Flow:
    """An incompressible flow in a periodic cube, of which each rank has a slab."""

    def __init__(self, comm: MPI.Intracomm) -> None:
        self.fft = PFFT(
            comm, (POINTS,) * 3, dtype=float, grid=(-1,), planner_effort="FFTW_ESTIMATE"
        )
        axes = [np.fft.fftfreq(POINTS, 1 / POINTS)] * 2 + [np.fft.rfftfreq(POINTS, 1 / POINTS)]
        local_axes = [
            axis[part] for axis, part in zip(axes, self.fft.local_slice(True), strict=True)
        ]
        self.k = np.array(np.meshgrid(*local_axes, indexing="ij"))
        self.k_squared = (self.k * self.k).sum(0)
        self.k_over_k_squared = self.k / np.maximum(self.k_squared, 1)
        self.unaliased = (abs(self.k) < POINTS / 3).all(0)

    def forward(self, field: Field) -> Field:
        return np.array([self.fft.forward(component).copy() for component in field])

    def backward(self, spectrum: Field) -> Field:
        return np.array([self.fft.backward(component).copy() for component in spectrum])

    def solenoidal_spectrum(self, field: Field) -> Field:
        spectrum = self.forward(field) * self.unaliased
        return np.asarray(spectrum - self.k * (self.k_over_k_squared * spectrum).sum(0))

    def rate_of_change(self, spectrum: Field) -> Field:
        advection = cross(self.backward(spectrum), self.backward(1j * cross(self.k, spectrum)))
        return np.asarray(
            self.solenoidal_spectrum(advection) - VISCOSITY * self.k_squared * spectrum
        )

    def vortex(self) -> Field:
        x, y, z = (index * 2 * np.pi / POINTS for index in np.ogrid[self.fft.local_slice(False)])
        return np.array(
            [np.sin(x) * np.cos(y) * np.cos(z), -np.cos(x) * np.sin(y) * np.cos(z), 0 * x * y * z]
        )


def main() -> None:
    comm = MPI.COMM_WORLD
    flow = Flow(comm)
    vortex = flow.vortex()
    noise = 0.05 * np.random.default_rng(comm.rank).standard_normal(vortex.shape)
    spectrum = flow.solenoidal_spectrum(vortex + noise)
    for _ in range(STEPS):
        midpoint = spectrum + TIME_STEP / 2 * flow.rate_of_change(spectrum)
        spectrum = spectrum + TIME_STEP * flow.rate_of_change(midpoint)
    energy = comm.allreduce((flow.backward(spectrum) ** 2).sum()) / 2 / POINTS**3
    if comm.rank == 0:
        print(f"energy {energy:.14f}")


if __name__ == "__main__":
    main()
