calibration = declare_dependency(
  link_with: static_library('calibration', 'answer.cpp', 'process.cpp', 'search.cpp',
    'stored_policy.cpp',
    dependencies: config, override_options: cold_build),
  dependencies: config)

# These use the command's estimate and pages.
calibrate_sources = files('calibrate.cpp', 'findings.cpp', 'kinds.cpp', 'runner.cpp')
