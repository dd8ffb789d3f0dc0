test('bench', executable('bench_test', 'cases_test.cpp', 'judging_test.cpp',
  'native_search_test.cpp',
  cpp_args: '-DVENTURI_HAS_CHOLMOD=@0@'.format(cholmod.found().to_int()),
  dependencies: [bench, catch_main],
  override_options: quick_build), suite: 'bench')

bench_jobs = find_program('jobs')
bench_environment = loader_environment + {
  'VENTURI': venturi_command.full_path(),
  'HAS_CHOLMOD': cholmod.found().to_string(),
}
test('bench without mpiexec', bench_jobs, args: 'without_mpiexec', env: bench_environment,
  depends: venturi_command, suite: 'bench')

if not find_program('jq', required: false).found()
  warning('jq is missing, so venturi bench and tune are not tested under MPI.')
  subdir_done()
endif

foreach mpi, backend : backends
  launcher = launchers[mpi]
  wrong = shared_module('wrong-' + mpi, 'wrong_collectives.cpp',
    dependencies: mpis[mpi]['library'], override_options: quick_build)
  test(f'bench native settings, @mpi@', executable('native_settings_test-' + mpi,
      'native_settings_test.cpp', link_with: native_settings[mpi],
      dependencies: [config, mpis[mpi]['library']], override_options: quick_build),
    env: loader_environment, suite: 'bench', timeout: 60)
  # The later ones take the same course under every MPI.
  jobs = ['lossless', 'peer_and_bad_cases', 'set_up', 'tuned_native']
  if mpi == backends.keys()[0]
    jobs += ['bounded', 'range_bounded', 'new_communicator', 'other_forms_native',
      'sends', 'nonblocking', 'wrong_results', 'tune']
  endif
  foreach job : jobs
    test(f'bench @job@, @mpi@', bench_jobs, args: job, suite: 'bench', timeout: 240,
      env: bench_environment + {'MPIEXEC': launcher.full_path(), 'WRONG': wrong.full_path()},
      depends: [venturi_command, bench_programs[mpi], loader, backend, crowded, wrong])
  endforeach
endforeach
