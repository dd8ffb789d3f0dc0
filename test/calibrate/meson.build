test('calibrate', executable('calibrate_test', 'answer_test.cpp', 'gain_test.cpp',
  'native_output_test.cpp', 'search_test.cpp', 'targets_test.cpp',
  dependencies: [calibration, gain, catch_main], override_options: quick_build))

calibrate_runs = find_program('runs_test.sh')
foreach case : ['searching', 'judging', 'confirming', 'refusing', 'stopping']
  test('calibrate, ' + case, calibrate_runs, args: [case, venturi_command], suite: 'calibrate',
    timeout: 120)
endforeach

# A library built with a sanitizer cannot be preloaded into a plain program.
if get_option('b_sanitize') == 'none'
  foreach mpi, backend : backends
    test('calibrate, a job, ' + mpi, calibrate_runs, suite: 'calibrate', timeout: 300,
      args: ['job', venturi_command, launchers[mpi].full_path(),
        executable('several_kinds-' + mpi, 'several_kinds.c', c_args: '-g', link_args: '-lm',
          dependencies: mpis[mpi]['library'])],
      env: mpi_environment, depends: [loader, backend])
    test('observing other calls, ' + mpi, calibrate_runs, suite: 'calibrate', timeout: 120,
      args: ['observing', venturi_command, launchers[mpi].full_path(),
        executable('other_calls-' + mpi, 'other_calls.c', dependencies: mpis[mpi]['library'])],
      env: mpi_environment, depends: [loader, backend])
  endforeach
endif
