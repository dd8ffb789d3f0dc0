routing = declare_dependency(
  link_with: static_library('routing', 'learner.cpp', 'router.cpp', dependencies: report, pic: true),
  dependencies: [report, algorithms])
