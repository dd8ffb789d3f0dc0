subdir('codecs')

# Only the sparse workload needs CHOLMOD, which has no pkg-config file before SuiteSparse 7.
cholmod = cpp.find_library('cholmod', has_headers: 'suitesparse/cholmod.h', required: false)

# The shared one would have every node install BLAS, LAPACK and METIS, to read a file.
cholmod_archives = [
  cpp.find_library('cholmod', static: true, required: false),
  cpp.find_library('suitesparseconfig', static: true, required: false),
]
if cholmod.found() and cpp.links('''#include <suitesparse/cholmod.h>
    int main() { cholmod_l_transpose(cholmod_l_read_sparse(stdin, nullptr), 1, nullptr); }''',
    dependencies: cholmod_archives, name: 'static CHOLMOD')
  cholmod = declare_dependency(dependencies: cholmod_archives)
endif

bench = declare_dependency(
  link_with: [
    static_library('bench',
      'case.cpp', 'json.cpp', 'layout.cpp', 'native_search.cpp', 'result.cpp', 'tuning.cpp',
      dependencies: [config, json],
      override_options: ['optimization=0']),
    # These loop over every element.
    static_library('bench_data',
      'check.cpp', 'data.cpp', 'sparse.cpp',
      cpp_args: '-DVENTURI_HAS_CHOLMOD=@0@'.format(cholmod.found().to_int()),
      dependencies: [config, cholmod],
      override_options: ['optimization=2']),
  ],
  dependencies: routing)

planning = executable('planning', 'planning.cpp', dependencies: [routing, config, fmt])

bench_programs = {}
native_settings = {}
foreach name, mpi : mpis
  native_settings += {name: static_library('native_settings-' + name,
    'mpi/control_variables.cpp', 'mpi/native_settings.cpp',
    dependencies: [config, mpi['headers']],
    override_options: ['optimization=0'])}
  bench_programs += {name: executable('venturi-bench-' + name,
    'mpi/contender.cpp', 'mpi/datatypes.cpp', 'mpi/job.cpp', 'mpi/main.cpp', 'mpi/race.cpp',
    'mpi/workload.cpp',
    link_with: native_settings[name],
    dependencies: [bench, dl, mpi['library'], static_runtime],
    override_options: cold_build,
    install: true,
    install_dir: get_option('libdir') / 'venturi',
    install_rpath: mpi['library'][0].get_variable('libdir'))}
  executable('requests-' + name, 'requests.cpp', dependencies: mpi['library'])
  executable('sites-' + name, 'sites.cpp', include_directories: root,
    dependencies: [mpi['library'], dl])
endforeach

# For the tutorial.
install_data('applications/si32.in', install_dir: get_option('datadir') / 'venturi' / 'examples')
