catch2 = dependency('catch2', include_type: 'system')

# Catch2 v2 is a header that one file must instantiate; v3 is a library. Each test program links
# `catch_main`, or `catch_runner` if it has a main of its own. Tests gain nothing from optimisation.
quick_build = ['optimization=0']
catch_runner = declare_dependency(
  link_whole: static_library('catch_runner', 'catch_runner.cpp',
    dependencies: catch2, include_directories: root, override_options: quick_build),
  dependencies: catch2,
  include_directories: root)
catch_main = declare_dependency(
  link_whole: static_library('catch_main', 'catch_main.cpp',
    dependencies: catch2, include_directories: root, override_options: quick_build),
  dependencies: catch_runner)

foreach folder : ['compress', 'algorithms', 'config', 'report', 'shim', 'front', 'command', 'bench']
  subdir(folder)
endforeach
