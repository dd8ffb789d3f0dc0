test('report', executable('report_test', 'statistics_test.cpp', 'publish_test.cpp',
  'sites_test.cpp',
  cpp_args: source_root_define, dependencies: [report, catch_main], override_options: quick_build))
