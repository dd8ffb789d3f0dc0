# These tests are about loading, so each is a process or a job that `cases` starts and inspects.
loader_cases = find_program('cases')
loader_environment = mpi_environment + {
  'LOADER': loader.full_path(),
  'CROWDED': crowded.full_path(),
}

probe = shared_library('probe', 'fixture/probe.cpp', include_directories: root, dependencies: dl)
load_late = executable('load_late', 'fixture/load_late.c', dependencies: dl)
own_codecs = shared_module('own_codecs', 'fixture/own_codecs.c')

cases = {'exports': ['exports'], 'without MPI': ['without_mpi']}
foreach kind, flags : {'unknown_mpi': ['-DHAS_PMPI'], 'serial_stub': []}
  user = {
    'sources': 'fixture/unknown_mpi_user.c',
    'include_directories': root,
    'dependencies': threads,
    'link_with': shared_library(kind, 'fixture/unknown_mpi.c',
      c_args: flags, include_directories: root),
  }
  cases += {
    kind: [kind, executable(kind + '_user', kwargs: user)],
    kind + ' loaded late': [kind, load_late, shared_module(kind + '_module', kwargs: user)],
  }
endforeach
foreach name, arguments : cases
  test(name, loader_cases, args: arguments, env: loader_environment, depends: loader, suite: 'loader')
endforeach

installed = [loader, venturi_command]
foreach mpi, backend : backends
  installed += [backend, bench_programs[mpi]]
endforeach

foreach mpi, backend : backends
  launcher = launchers[mpi]
  bin = mpi_bins[mpi]
  fortran = find_program(bin / 'mpifort.' + mpi, bin / 'mpifort', 'mpifort.' + mpi,
    required: false)

  in_c = {
    'sources': 'fixture/collectives.c',
    'include_directories': root,
    'dependencies': mpis[mpi]['library'],
    'link_with': probe,
  }
  c_program = executable('c-' + mpi, kwargs: in_c)
  large_program = executable('large-' + mpi, c_args: '-DLARGE_COUNTS', kwargs: in_c)
  programs = [c_program]
  modules = [shared_module('c-' + mpi, kwargs: in_c)]
  profiler = shared_module('profiler-' + mpi, 'fixture/profiler.c',
    dependencies: mpis[mpi]['library'])

  if fortran.found() and find_program('gfortran', required: false).found()
    compile = [fortran, '@INPUT@', '-o', '@OUTPUT@', '-fallow-argument-mismatch', '-w',
      '-Wl,-rpath,' + meson.current_build_dir()]
    if get_option('b_sanitize') != 'none'
      compile += '-fsanitize=' + get_option('b_sanitize')
    endif
    in_fortran = {
      'input': ['fixture/collectives.F90', probe],
      'env': {'MPICH_FC': 'gfortran', 'OMPI_FC': 'gfortran'},
    }
    foreach binding : ['header', 'module', 'f08']
      flag = '-DBINDING_' + binding.to_upper()
      programs += custom_target(output: f'fortran-@binding@-@mpi@',
        command: [compile, flag], kwargs: in_fortran)
    endforeach
    modules += custom_target(output: f'fortran-@mpi@.so',
      command: [compile, '-DBINDING_MODULE', '-shared', '-fPIC'], kwargs: in_fortran)
  endif

  cases = {
    'back end exports': ['backend_exports', backend],
    'one job of every binding': ['job', large_program, programs],
    'starts in Init': ['starts_in_init', programs],
    'loaded late': ['late', load_late, modules, modules[0]],
    'profiler': ['profiler', profiler, c_program],
    'own lz4 and zfp': ['own_codecs', own_codecs, c_program],
    'bad back end': ['bad_backend', c_program],
    'moved installation': ['moved_installation', meson.project_build_root(), c_program],
  }
  foreach name, arguments : cases
    test(f'@name@, @mpi@', loader_cases, args: arguments, suite: 'loader', timeout: 240,
      env: loader_environment + {'MPIEXEC': launcher.full_path()},
      depends: [installed, crowded])
  endforeach
endforeach
