test('worker',
  executable('worker_test', 'worker_test.cpp', '../../shim/progress/worker.cpp',
    dependencies: [catch_main, threads], override_options: quick_build),
  suite: 'threads',
  timeout: 300)

test('rank search', executable('rank_search_test', 'rank_search_test.cpp',
  dependencies: catch_main, override_options: quick_build))

# Each job runs the tests that have its tags, or else its name for a tag.
nonblocking_jobs = {
  'forms': {'ranks': 4, 'tags': '[forms],[races]'},
  'forms verified': {'ranks': 3, 'tags': '[forms],[room]', 'variables': ['VENTURI_MODE=verify']},
  'order': {'ranks': 3},
  'room': {'ranks': 3, 'tags': '[room],[gathered-room]'},
  'requests': {'ranks': 2},
  'process': {'ranks': 2},
  'callbacks': {'ranks': 2},
  # These start jobs of their own.
  'jobs': {},
}

on_two_ranks = ['-n', '2', 'env', 'LD_PRELOAD=' + shim_preload, 'VENTURI_NONBLOCKING=true',
  'VENTURI_MIN_BYTES=0', 'VENTURI_MIN_NODES=1']

foreach mpi, backend : backends
  program = executable('nonblocking-' + mpi,
    'suite.cpp', '../shim/fixture/invoke.cpp', '../shim/fixture/region.cpp',
    '../shim/fixture/stand_in.cpp',
    dependencies: [catch_runner, mpis[mpi]['library'], threads, dl],
    link_with: shim_test_values,
    export_dynamic: true,
    override_options: quick_build)
  launcher = launchers[mpi]
  variables = mpi_environment + {
    'TEST_MPIEXEC': launcher.full_path(),
    'TEST_PRELOAD': shim_preload,
    'MPIEXEC_TIMEOUT': '240',
  }

  foreach name, job : nonblocking_jobs
    command = [program, job.get('tags', f'[@name@]')]
    if job.has_key('ranks')
      command = [launcher.full_path(), '-n', job['ranks'].to_string(), 'env',
        'LD_PRELOAD=' + shim_preload, 'VENTURI_NONBLOCKING=true', job.get('variables', []), command]
    endif
    test(f'nonblocking @name@, @mpi@', find_program('env'), args: command, env: variables,
      suite: 'nonblocking', depends: [loader, backend, crowded], timeout: 260)
  endforeach

  with_sends = executable('with-sends-' + mpi, 'with_sends.cpp', include_directories: root,
    dependencies: [mpis[mpi]['library'], dl], override_options: quick_build)
  foreach mode : ['on', 'observe']
    test(f'nonblocking with sends, @mode@, @mpi@', launcher,
      args: ['-n', '2', 'env', 'LD_PRELOAD=' + shim_preload, 'VENTURI_MODE=' + mode,
        'VENTURI_POLICY=' + meson.current_source_dir() / 'with_sends.toml',
        'VENTURI_RANKS_AS_NODES=true', 'VENTURI_LOG=info', with_sends, mode],
      env: variables, suite: 'nonblocking', depends: [loader, backend, crowded], timeout: 260)
  endforeach

  hazards = executable('thread-hazards-' + mpi, 'thread_hazards.cpp', include_directories: root,
    dependencies: [mpis[mpi]['library'], dl], override_options: quick_build)
  # Open MPI's components for windows. Other MPIs do not read the variable.
  has_pt2pt = mpi == 'openmpi' and libraries[mpi].version().version_compare('<5')
  foreach components : has_pt2pt ? ['pt2pt', '^ucx', '^ucx,pt2pt'] : ['']
    test(f'nonblocking thread hazards, @mpi@ @components@'.strip(), launcher,
      args: [on_two_ranks, 'OMPI_MCA_osc=' + components, hazards],
      env: variables, suite: 'nonblocking', depends: [loader, backend, crowded], timeout: 260)
  endforeach

  test(f'nonblocking datatype callback, @mpi@', launcher,
    args: [on_two_ranks,
      executable('datatype-callback-' + mpi, 'datatype_callback.cpp', include_directories: root,
        dependencies: [mpis[mpi]['library'], threads], override_options: quick_build)],
    env: variables, suite: 'nonblocking', depends: [loader, backend, crowded], timeout: 260)

  if mpi not in fortran_compilers
    continue
  endif
  compile = [fortran_compilers[mpi], '@INPUT@', '-o', '@OUTPUT@', '-fallow-argument-mismatch', '-w',
    '-Wl,-rpath,' + meson.current_build_dir(), '-DMPI_IS_' + mpi.to_upper()]
  if get_option('b_sanitize') != 'none'
    compile += '-fsanitize=' + get_option('b_sanitize')
  endif
  counter = shared_library('accelerated-' + mpi, 'accelerated.cpp',
    include_directories: root, dependencies: dl)
  # One job, with a rank for each binding.
  ranks = []
  foreach binding : ['header', 'module', 'f08']
    ranks += [ranks.length() == 0 ? [] : ':', '-n', '1', 'env', 'LD_PRELOAD=' + shim_preload,
      'VENTURI_NONBLOCKING=true', 'VENTURI_MIN_BYTES=0', 'VENTURI_MIN_NODES=1',
      custom_target(output: f'fortran-@binding@-@mpi@', input: ['bindings.F90', counter],
        command: [compile, '-DBINDING_' + binding.to_upper()],
        env: {'MPICH_FC': 'gfortran', 'OMPI_FC': 'gfortran'})]
  endforeach
  test(f'nonblocking Fortran, @mpi@', launcher, args: ranks, env: variables,
    suite: 'nonblocking', depends: [loader, backend, crowded], timeout: 260)
endforeach
