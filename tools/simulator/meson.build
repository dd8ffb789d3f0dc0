simulator = declare_dependency(
  link_with: static_library('simulator',
    'check.cpp', 'follow_blocks.cpp', 'graph.cpp', 'scenario.cpp', 'timing.cpp',
    dependencies: algorithms),
  dependencies: algorithms)
