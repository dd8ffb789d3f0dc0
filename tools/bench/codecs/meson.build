# Apart from the command line, so that tests need not compile CLI11.
codecs_table = declare_dependency(
  link_with: static_library('codecs_table', 'accuracy.cpp', 'measure.cpp', 'table.cpp',
    dependencies: [compress, fmt]),
  dependencies: compress)

codecs_bench = declare_dependency(
  link_with: static_library('codecs_bench', 'codecs.cpp',
    dependencies: [codecs_table, dependency('CLI11', include_type: 'system')],
    override_options: ['optimization=0']),
  dependencies: codecs_table)
