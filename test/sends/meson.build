callers = []
foreach name, function : {'rounded': 'rounded', 'precise': 'precise', 'stripped': 'rounded'}
  callers += shared_module('caller-' + name, 'fixture/caller.c', c_args: '-DNAME=' + function,
    link_args: ['-Wl,--build-id=none', name == 'stripped' ? '-s' : []])
endforeach

foreach mpi, backend : backends
  launcher = launchers[mpi]
  program = executable('sends-' + mpi, 'suite.cpp',
    cpp_args: '-DCALLER_FOLDER="@0@"'.format(meson.current_build_dir()),
    dependencies: [catch_runner, mpis[mpi]['library'], threads, dl],
    override_options: quick_build)

  jobs = {
    'sends': {'tag': '[pair]'},
    'verified sends': {'tag': '[pair]', 'variables': ['VENTURI_MODE=verify']},
    'sends with threads': {'tag': '[pair]~[unthreaded],[threads]', 'variables': ['TEST_THREADS=1']},
    'sends and devices': {
      'tag': '[device]',
      'variables': ['TEST_GPU_DRIVER=' + gpu_drivers['cuda'].full_path()],
    },
  }
  # A sanitizer needs address space of its own.
  if get_option('b_sanitize') == 'none'
    jobs += {'sends and memory': {'tag': '[memory]'}}
  endif
  if mpis[mpi]['maker'] == 'mpich'
    jobs += {'sends beside a session': {'tag': '[session]'}}
    jobs += {'sends between nodes': {
      'tag': '[nodes]',
      'ranks': '3',
      'variables': ['MPIR_CVAR_NUM_CLIQUES=2'],
    }}
  else
    # Debian's MPICH cannot spawn.
    jobs += {'sends to another job': {
      'tag': '[spawn]',
      'ranks': '1',
      'options': ['-x', 'LD_PRELOAD=' + shim_preload],
    }}
  endif
  foreach name, job : jobs
    test(f'@name@, @mpi@', launcher,
      args: [job.get('options', []), '-n', job.get('ranks', '2'),
        'env', 'LD_PRELOAD=' + shim_preload, job.get('variables', []), program, job['tag']],
      env: mpi_environment + {'MPIEXEC_TIMEOUT': '100'}, suite: 'sends', timeout: 120,
      depends: [loader, backend, crowded, gpu_drivers['cuda'], callers])
  endforeach

  with_mpi = {'dependencies': [mpis[mpi]['library'], dl]}
  in_c = executable('exchange-' + mpi, 'fixture/exchange.c', kwargs: with_mpi)
  # A rank for each binding, and at least two.
  programs = mpi in fortran_compilers ? [in_c] : [in_c, in_c]
  if mpi in fortran_compilers
    fortran = fortran_compilers[mpi]
    foreach binding : ['header', 'module', 'f08']
      programs += custom_target(input: 'fixture/exchange.F90', output: f'exchange-@binding@-@mpi@',
        command: [fortran, '@INPUT@', '-o', '@OUTPUT@', '-w', '-DBINDING_' + binding.to_upper(),
          get_option('b_sanitize') == 'none' ? [] : '-fsanitize=' + get_option('b_sanitize')],
        env: {'MPICH_FC': 'gfortran', 'OMPI_FC': 'gfortran'})
    endforeach
  endif
  cases = {
    'sends in every binding': ['sends', programs],
    'sends observed': ['sends_observed', programs],
    'sends beside a profiler': ['sends_profiled', in_c,
      shared_module('profiler-' + mpi, 'fixture/profiler.c', kwargs: with_mpi),
      shared_module('opaque-' + mpi, 'fixture/profiler.c', c_args: '-DOPAQUE', kwargs: with_mpi)],
  }
  # AddressSanitizer forbids RTLD_DEEPBIND.
  if get_option('b_sanitize') == 'none'
    cases += {'sends in a plugin': ['sends_in_plugin',
      executable('host-' + mpi, 'fixture/host.c', kwargs: with_mpi),
      shared_module('exchange-' + mpi, 'fixture/exchange.c', kwargs: with_mpi)]}
  endif
  foreach name, arguments : cases
    test(f'@name@, @mpi@', loader_cases, args: arguments, suite: 'sends', timeout: 240,
      env: loader_environment + {'MPIEXEC': launcher.full_path()},
      depends: [loader, backend, crowded])
  endforeach
endforeach
