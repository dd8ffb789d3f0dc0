catch2 = dependency('catch2', include_type: 'system')

# Catch2 v2 is a header that one file must instantiate; v3 is a library. Each test program links
# `catch_main`, or `catch_runner` if it has a main of its own. Tests gain nothing from optimisation.
quick_build = ['optimization=0']
catch_runner = declare_dependency(
  link_whole: static_library('catch_runner', 'catch_runner.cpp', cpp_args: '-fno-sanitize=all',
    dependencies: catch2, include_directories: root, override_options: quick_build),
  dependencies: catch2,
  include_directories: root)
catch_main = declare_dependency(
  link_whole: static_library('catch_main', 'catch_main.cpp',
    dependencies: catch2, include_directories: root, override_options: quick_build),
  dependencies: catch_runner)

# Debian names each MPI's programs apart; any other installation has a folder to itself.
launchers = {}
fortran_compilers = {}
has_gfortran = find_program('gfortran', required: false).found()
foreach name, mpi : mpis
  bin = mpi['library'][0].get_variable('prefix') / 'bin'
  mpiexec = 'mpiexec.' + mpi['maker']
  launchers += {name: find_program(bin / mpiexec, bin / 'mpiexec', mpiexec, 'mpiexec')}
  # No MPI has Fortran bindings for the standard ABI yet.
  if has_gfortran and name != 'abi'
    mpifort = 'mpifort.' + name
    fortran = find_program(bin / mpifort, bin / 'mpifort', mpifort, required: false)
    fortran_compilers += fortran.found() ? {name: fortran} : {}
  endif
endforeach
mpi_environment = {
  # A preloaded library comes before the sanitizer's, and every MPI leaks.
  'ASAN_OPTIONS': 'verify_asan_link_order=0:detect_leaks=0',
  'OMPI_ALLOW_RUN_AS_ROOT': '1',
  'OMPI_ALLOW_RUN_AS_ROOT_CONFIRM': '1',
  'OMPI_MCA_rmaps_base_oversubscribe': '1',
  'PRTE_MCA_rmaps_default_mapping_policy': ':oversubscribe',
  'OMPI_MCA_mpi_yield_when_idle': '1',
  'OMPI_MCA_pml': 'ob1',
  'OMPI_MCA_odls_base_sigkill_timeout': '0',
  'OMPI_MCA_btl_tcp_if_include': 'lo',
}

foreach folder : ['compress', 'algorithms', 'config', 'report', 'routing', 'shim', 'nonblocking', 'datatype', 'loader', 'sends', 'command', 'calibrate', 'bench', 'setup', 'programs']
  subdir(folder)
endforeach
