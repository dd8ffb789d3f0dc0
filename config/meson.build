# Only toml++'s headers are used.
toml = dependency('tomlplusplus', include_type: 'system').partial_dependency(compile_args: true)

config = declare_dependency(
  link_with: static_library('config',
    'allowance.cpp', 'built_in.cpp', 'calibration.cpp', 'decide.cpp', 'files.cpp', 'keys.cpp',
    'lint.cpp', 'place.cpp', 'policy_file.cpp', 'program.cpp', 'rdma.cpp', 'repair.cpp',
    'settings.cpp', 'text.cpp', 'values.cpp',
    include_directories: root, dependencies: [fmt, toml], override_options: cold_build),
  include_directories: root,
  dependencies: [algorithms, fmt])

subdir('report')
subdir('routing')

install_subdir('policies', install_dir: get_option('datadir') / 'venturi')
