# libventuri.so enters every process of a job, so it is linked as C and needs only the C library.
loader_exports = meson.current_source_dir() / 'exports.map'
loader = shared_library('venturi',
  'backend.cpp', 'exports.cpp', 'family.cpp', 'missed_init.cpp', 'narrowing.cpp', 'symbols.cpp',
  'nonblocking_exports.cpp', 'thread_level.cpp', 'dynamic_section.cpp', 'visibility.cpp',
  'address_sanitizer.cpp', 'request_arrays.cpp',
  cpp_args: ['-fno-exceptions', '-fno-rtti', '-U_GLIBCXX_ASSERTIONS'],
  dependencies: dl,
  include_directories: root,
  link_args: ['-Wl,-z,initfirst', '-Wl,--version-script=' + loader_exports],
  link_depends: loader_exports,
  link_language: 'c',
  install: true)
