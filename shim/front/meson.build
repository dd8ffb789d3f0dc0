# libventuri.so enters every process of a job, so it is linked as C and needs only the C library.
front_exports = meson.current_source_dir() / 'exports.map'
front = shared_library('venturi', 'backend.cpp', 'exports.cpp',
  cpp_args: ['-fno-exceptions', '-fno-rtti', '-U_GLIBCXX_ASSERTIONS'],
  dependencies: dl,
  include_directories: root,
  link_args: '-Wl,--version-script=' + front_exports,
  link_depends: front_exports,
  link_language: 'c',
  install: true)
