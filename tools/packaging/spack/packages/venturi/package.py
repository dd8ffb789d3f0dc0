"""Spack's recipe for the Git checkout that this file lies in."""

# Spack supplies the names that a recipe uses.
# ruff: noqa: F403, F405
# mypy: ignore-errors
from pathlib import Path

from spack.package import *


class Venturi(MesonPackage):
    """Makes the large collectives of an unmodified MPI program faster."""

    git = Path(__file__).resolve().parents[5].as_uri()

    version("main", branch="main")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("meson@1:", type="build")
    depends_on("pkgconfig", type="build")
    # Meson finds libraries that have no pkg-config file through CMake.
    depends_on("cmake", type="build")
    depends_on("mpi")
    depends_on("highway@1.0.3:")
    depends_on("lz4")
    depends_on("zfp@1")
    depends_on("tomlplusplus@3")
    depends_on("fmt@9:")
    depends_on("nlohmann-json")
    depends_on("cli11@2")
    depends_on("elfutils")

    requires("^mpich", "^openmpi", policy="one_of", msg="MPICH also serves the MPIs with its ABI")

    def meson_args(self):
        return ["-Dtests=false", f"-Dmpis={self.spec['mpi'].name}"]
