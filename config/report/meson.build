report = declare_dependency(
  link_with: [
    static_library('statistics', 'statistics.cpp', 'samples.cpp', 'site_statistics.cpp',
      dependencies: config),
    static_library('report', 'bound_uses.cpp', 'describe.cpp', 'json.cpp', 'publish.cpp',
      dependencies: [config, json], override_options: cold_build),
  ],
  dependencies: config)
