test('report', executable('report_test', 'ledger_test.cpp', 'publish_test.cpp',
  cpp_args: source_root_define, dependencies: [report, catch_main], override_options: quick_build))
