project('venturi', 'cpp', 'c',
  version: '0.3.0',
  meson_version: '>=1.0',
  default_options: [
    'cpp_std=c++20', 'buildtype=release', 'warning_level=3', 'libdir=lib',
  ])

cpp = meson.get_compiler('cpp')

add_project_arguments(
  # Every rank must compute the same bits, whatever its instruction set.
  '-ffp-contract=off',
  '-fvisibility=hidden',
  '-fvisibility-inlines-hidden',
  '-Wshadow',
  '-Wno-missing-field-initializers',
  '-DVENTURI_VERSION="@0@"'.format(meson.project_version()),
  language: 'cpp')

root = include_directories('.')

# Overrides of the optimisation level. The loops over data are unusable without any, and code that
# runs once a job needs little.
unoptimised = get_option('optimization') == '0'
hot_build = unoptimised ? ['optimization=1'] : []
cold_build = unoptimised ? [] : ['optimization=1']
fmt = dependency('fmt', include_type: 'system')
json = dependency('nlohmann_json', include_type: 'system')
threads = dependency('threads')
dl = dependency('dl')

# One entry for each MPI found. `headers` links nothing: a back end uses the program's own MPI.
# With both installed dependency('mpi') would find only Open MPI, so each is asked for by name.
libraries = {}
makers = {'mpich': 'mpich', 'openmpi': 'openmpi', 'abi': 'openmpi'}
foreach name, packages : {
  # MVAPICH has MPICH's ABI.
  'mpich': ['mpich', 'mvapich', 'mvapich2', 'mvapich-plus'],
  'openmpi': ['ompi-c'],
  'abi': ['ompi-abi-c'],
}
  libraries += {name: dependency(packages, required: false, include_type: 'system')}
endforeach

# MPICH has no pkg-config file for the standard ABI. Its mpi.h switches to it on a macro.
if not libraries['abi'].found() and libraries['mpich'].found()
  mpich = libraries['mpich']
  folder = mpich.get_variable('libdir')
  header = declare_dependency(compile_args: '-DMPI_ABI',
    dependencies: mpich.partial_dependency(compile_args: true, includes: true))
  if import('fs').exists(folder / 'libmpi_abi.so') and cpp.compiles('''#include <mpi.h>
      static_assert(MPI_VERSION >= 5 && MPI_ABI_VERSION == 1);''',
      dependencies: header, name: 'the standard ABI in MPICH')
    libraries += {'abi': declare_dependency(
      dependencies: [header, cpp.find_library('mpi_abi', dirs: folder)],
      variables: {'prefix': mpich.get_variable('prefix'), 'libdir': folder})}
    makers += {'abi': 'mpich'}
  endif
endif

mpis = {}
foreach name, found : libraries
  if found.found() and name in get_option('mpis')
    c_only = declare_dependency(compile_args: ['-DMPICH_SKIP_MPICXX', '-DOMPI_SKIP_MPICXX'])
    mpis += {name: {
      'headers': [found.partial_dependency(compile_args: true, includes: true), c_only],
      'library': [found, c_only],
      'maker': makers[name],
    }}
  endif
endforeach
if mpis.keys().length() == 0
  error('No MPI found: put the folder of mpich.pc, mvapich.pc or ompi-c.pc on PKG_CONFIG_PATH.')
endif

subdir('compress')
subdir('algorithms')
subdir('config')

# The command and the back ends run where LD_LIBRARY_PATH, or the program, brings an older libstdc++.
# So they hold a hidden one, and what they use of libfmt and libhwy, which the linker then drops.
# libgcc_s stays shared: exceptions from a program's error handler unwind through our frames.
# A sanitizer needs the shared libstdc++.
has_static_runtime = get_option('b_sanitize') == 'none' and cpp.links('''#include <string>
    std::string use(int n) { return std::string(n, 'x'); }''',
    args: ['-shared', '-fPIC', '-static-libstdc++', '-Wl,-z,text'],
    name: 'static libstdc++ in a shared object')
static_runtime = declare_dependency()
if has_static_runtime
  static_runtime = declare_dependency(
    link_whole: static_library('static_runtime',
      'compress/supported_targets.cpp', 'config/fmt_implementation.cpp',
      dependencies: [fmt, highway], override_options: cold_build, pic: true),
    link_args: ['-static-libstdc++', '-Wl,--exclude-libs,libstdc++.a:libstatic_runtime.a'])
elif get_option('b_sanitize') == 'none'
  warning('libstdc++.a is missing, so Venturi will not load beside an older libstdc++.')
endif

subdir('shim')
subdir('tools')
if get_option('tests')
  subdir('test')
endif
