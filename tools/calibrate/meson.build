calibration = declare_dependency(
  link_with: static_library('calibration', 'answer.cpp', 'native_output.cpp', 'native_series.cpp',
    'printed_numbers.cpp', 'process.cpp', 'search.cpp', 'stored_policy.cpp',
    dependencies: config, override_options: cold_build),
  dependencies: config)

# These use the command's estimate and pages.
calibrate_target_sources = files('kinds.cpp', 'targets.cpp')
calibrate_sources = files('calibrate.cpp', 'findings.cpp', 'request.cpp', 'runner.cpp')
