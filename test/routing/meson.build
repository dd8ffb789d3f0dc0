test('learner', executable('learner_test', 'learner_test.cpp',
  dependencies: [catch_main, routing, threads], override_options: quick_build))

# It counts the heap with an operator new of its own, which a sanitizer's would replace.
if get_option('b_sanitize') == 'none'
  test('planning memory', planning, args: '--round-robin', suite: 'large', timeout: 300)
endif
