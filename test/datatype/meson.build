test('private memory',
  executable('private_memory_test',
    'private_memory_test.cpp', '../../shim/datatype/private_memory.cpp',
    '../../shim/datatype/memory_map.cpp',
    dependencies: [catch_main, dl], override_options: quick_build))

# shim/datatype on its own, in one process of each MPI.
level_zero = gpu_drivers['ze_loader']
variables = mpi_environment + {'MPIEXEC_TIMEOUT': '100', 'TEST_LEVEL_ZERO': level_zero.full_path()}
foreach mpi, backend : backends
  program = executable('datatype-' + mpi, 'user_buffer_test.cpp',
    link_with: datatypes[mpi],
    dependencies: [catch_runner, mpis[mpi]['library'], algorithms, threads, dl],
    override_options: quick_build)
  # A sanitizer's allocator keeps freed memory.
  tags = {'user buffers': '~[memory]'}
  if get_option('b_sanitize') == 'none'
    tags += {'memory of datatypes': '[memory]'}
  endif
  foreach name, tag : tags
    test(f'@name@, @mpi@', launchers[mpi], args: ['-n', '1', program, tag],
      env: variables, depends: level_zero, suite: 'shim', timeout: 120)
  endforeach
endforeach
