test('command', find_program('command_test.sh'),
  args: [venturi_command, loader, meson.project_source_root()])

# A sanitized Venturi needs run-time libraries itself.
if get_option('b_sanitize') != 'none'
  subdir_done()
endif

runtimes_test = find_program('runtimes_test.sh')
test('instruction set', runtimes_test, suite: 'command', args: ['instruction_set', venturi_command,
  executable('highways_choice', 'highways_choice.cpp', dependencies: compress,
    override_options: quick_build)])

has_address_sanitizer = meson.get_compiler('c').links('int main(void) { return 0; }',
  args: '-fsanitize=address', name: 'AddressSanitizer')

foreach mpi, backend : backends
  job = {
    'env': mpi_environment + {'MPIEXEC': launchers[mpi].full_path()},
    'depends': [loader, backend],
    'suite': 'command',
    'timeout': 120,
  }
  program = executable('broadcast-' + mpi, 'broadcast.c', dependencies: mpis[mpi]['library'])
  test('rules for a program, ' + mpi, find_program('program_test.sh'), kwargs: job,
    args: [venturi_command, program])
  if has_static_runtime
    test('old libstdc++, ' + mpi, runtimes_test, kwargs: job,
      args: ['old_libstdcxx', venturi_command, program, backend])
  endif
  if has_static_runtime and mpi == backends.keys()[0]
    installed = [venturi_command, man_page, loader]
    foreach name, _ : mpis
      installed += [backends[name], bench_programs[name]]
    endforeach
    test('installed tree', find_program('install_test.sh'), kwargs: job + {'depends': installed},
      args: [meson.project_build_root(), get_option('prefix'), program])
  endif
  if has_address_sanitizer
    program = executable('sanitized-' + mpi, 'broadcast.c', dependencies: mpis[mpi]['library'],
      c_args: '-fsanitize=address', link_args: '-fsanitize=address')
    test('AddressSanitizer, ' + mpi, runtimes_test, kwargs: job,
      args: ['address_sanitizer', venturi_command, program])
  endif
endforeach
