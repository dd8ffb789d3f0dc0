codecs_table = declare_dependency(
  link_with: static_library('codecs_table', 'measure.cpp', 'table.cpp',
    dependencies: [compress, fmt]),
  dependencies: compress)
