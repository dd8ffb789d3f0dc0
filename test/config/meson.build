source_root_define = '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root())

test('config', executable('config_test',
  'advice_test.cpp', 'decide_test.cpp', 'forms_test.cpp', 'jobs_test.cpp',
  'policy_file_test.cpp', 'router_test.cpp', 'sites_test.cpp',
  cpp_args: source_root_define, dependencies: [routing, catch_main], override_options: quick_build))
