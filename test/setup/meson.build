setup_test = find_program('setup_test.sh')
setup_cases = {'package lock': ['package_lock'], 'headers of fmt': ['fmt_headers']}
if 'mpich' in mpis and mpis['mpich']['library'][0].name() == 'mpich'
  setup_cases += {'only MVAPICH': ['only_mvapich']}
endif
foreach name, arguments : setup_cases
  test(name, setup_test, args: [arguments, meson.project_source_root()], suite: 'setup', timeout: 120)
endforeach
