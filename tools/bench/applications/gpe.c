/* The nonlinear Schroedinger equation on 128^3 points, by split-step Fourier with FFTW-MPI. */
#include <complex.h>
#include <fftw3-mpi.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const ptrdiff_t n = 128;
static const int steps = 24;
static const double dt = 1e-3;

static double density(fftw_complex value) { return creal(value * conj(value)); }

static double noise(void) { return 0.1 * (drand48() - 0.5); }

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  fftw_mpi_init();
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);

  ptrdiff_t planes = 0, first_plane = 0, mode_planes = 0, first_mode_plane = 0;
  const ptrdiff_t room = fftw_mpi_local_size_3d_transposed(
      n, n, n, MPI_COMM_WORLD, &planes, &first_plane, &mode_planes, &first_mode_plane);
  const ptrdiff_t points = planes * n * n, modes = mode_planes * n * n;
  fftw_complex* wave = fftw_alloc_complex(room);
  fftw_complex* spectrum = fftw_alloc_complex(room);
  fftw_complex* drift = fftw_alloc_complex(room);
  /* A plan that was chosen by timing would change the answer's last digits from run to run. */
  const unsigned flags = FFTW_ESTIMATE | FFTW_DESTROY_INPUT;
  fftw_plan forward = fftw_mpi_plan_dft_3d(n, n, n, wave, spectrum, MPI_COMM_WORLD, FFTW_FORWARD,
                                           flags | FFTW_MPI_TRANSPOSED_OUT);
  fftw_plan backward = fftw_mpi_plan_dft_3d(n, n, n, spectrum, wave, MPI_COMM_WORLD, FFTW_BACKWARD,
                                            flags | FFTW_MPI_TRANSPOSED_IN);

  srand48(rank);
  for (ptrdiff_t i = 0; i < points; i++) {
    const double imaginary = noise();
    wave[i] = 1 + noise() + I * imaginary;
  }
  for (ptrdiff_t i = 0; i < modes; i++) {
    const double x = remainder(first_mode_plane + i / n / n, n);
    const double y = remainder(i / n % n, n);
    const double z = remainder(i % n, n);
    drift[i] = cexp(-0.5 * I * dt * (x * x + y * y + z * z)) / (n * n * n);
  }

  for (int step = 0; step < steps; step++) {
    for (ptrdiff_t i = 0; i < points; i++) wave[i] *= cexp(-I * dt * density(wave[i]));
    fftw_execute(forward);
    for (ptrdiff_t i = 0; i < modes; i++) spectrum[i] *= drift[i];
    fftw_execute(backward);
  }

  double moments[2] = {0, 0};
  for (ptrdiff_t i = 0; i < points; i++) {
    moments[0] += density(wave[i]);
    moments[1] += density(wave[i]) * density(wave[i]);
  }
  MPI_Allreduce(MPI_IN_PLACE, moments, 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) {
    printf("norm %.13f quartic %.13f\n", moments[0] / (n * n * n), moments[1] / (n * n * n));
  }
  MPI_Finalize();
}
