test('learner', executable('learner_test', 'learner_test.cpp',
  dependencies: [catch_main, learner], override_options: quick_build))
