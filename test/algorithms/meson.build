algorithms_test = executable('algorithms_test',
  'contributors_test.cpp', 'kernels_test.cpp', 'race_test.cpp', 'schedules_test.cpp',
  dependencies: [catch_main, highway, simulator], override_options: quick_build)
test('algorithms', algorithms_test, args: '~[large]~[instructions]', timeout: 300)
test('instructions of kernels', algorithms_test, args: '[instructions]', timeout: 300)
test('simulated scaling', algorithms_test, args: '[large]', suite: 'large', timeout: 300)

test('engine',
  executable('engine_test', 'engine_test.cpp',
    dependencies: [catch_main, simulator], override_options: quick_build),
  suite: 'threads',
  timeout: 300)
