# These tests are about loading, so each is a process or a job that `cases` starts and inspects.
loader_cases = find_program('cases')
loader_environment = mpi_environment + {
  'LOADER': loader.full_path(),
  'CROWDED': crowded.full_path(),
}

probe = shared_library('probe', 'fixture/probe.cpp', include_directories: root, dependencies: dl)
load_late = executable('load_late', 'fixture/load_late.c', dependencies: dl)
own_codecs = shared_module('own_codecs', 'fixture/own_codecs.c')
older_copy = shared_module('older_copy', 'fixture/older_copy.c')

cases = {'exports': ['exports'], 'without MPI': ['without_mpi']}
foreach kind, flags : {'unknown_mpi': ['-DHAS_PMPI'], 'serial_stub': []}
  user = {
    'sources': 'fixture/unknown_mpi_user.c',
    'include_directories': root,
    'dependencies': threads,
    'link_with': shared_library(kind, 'fixture/unknown_mpi.c',
      c_args: flags, include_directories: root),
  }
  check = kind == 'serial_stub' ? 'serial' : kind
  cases += {
    kind: [check, executable(kind + '_user', kwargs: user)],
    kind + ' loaded late': [check, load_late, shared_module(kind + '_module', kwargs: user)],
  }
endforeach

optional_mpi = {'sources': 'fixture/optional_mpi.c', 'dependencies': dl}
cases += {
  'optional MPI': ['serial', executable('optional_mpi', pie: true, kwargs: optional_mpi)],
  'optional MPI loaded late': ['serial', load_late,
    shared_module('optional_mpi_module', kwargs: optional_mpi)],
}
stub = shared_library('stub', 'fixture/stub_beside_mpi.c', c_args: '-DSTUB')

# Each has the version of the standard ABI that it gives, that of MPI, and the mock that it needs.
mocks = {'core': shared_library('mock_core', 'fixture/mock_mpi.c', c_args: '-DCORE')}
foreach name, mock : {
  'open_mpi_6': [-1, 5, 'core'],
  'standard': [1, 5, 'core'],
  'draft': [1, 4, 'core'],
  'future': [2, 6, 'core'],
  'translator': [-1, 5, 'open_mpi_6'],
  'standard_translator': [1, 5, 'open_mpi_6'],
}
  mocks += {name: shared_library('mock_' + name, 'fixture/mock_mpi.c',
    c_args: ['-DABI_VERSION=(@0@)'.format(mock[0]), '-DMPI_VERSION=@0@'.format(mock[1])],
    link_with: mocks[mock[2]], link_args: ['-Wl,--no-as-needed', mocks[mock[2]].full_path()])}
endforeach
cases += {'telling ABIs apart': ['families',
  executable('mock_mpi_user', 'fixture/mock_mpi_user.c', dependencies: dl),
  shared_module('mock_backend', 'fixture/mock_backend.c', dependencies: dl),
  mocks['open_mpi_6'], mocks['standard'],
  mocks['draft'], mocks['future'], mocks['translator'], mocks['standard_translator']]}

foreach name, arguments : cases
  test(name, loader_cases, args: arguments, env: loader_environment, depends: loader, suite: 'loader')
endforeach

installed = [loader, venturi_command, man_page]
foreach mpi, backend : backends
  installed += [backend, bench_programs[mpi]]
endforeach

foreach mpi, backend : backends
  launcher = launchers[mpi]

  in_c = {
    'sources': 'fixture/collectives.c',
    'include_directories': root,
    'dependencies': mpis[mpi]['library'],
    'link_with': probe,
  }
  c_program = executable('c-' + mpi, kwargs: in_c)
  large_program = executable('large-' + mpi, c_args: '-DLARGE_COUNTS', kwargs: in_c)
  programs = [c_program]
  modules = [shared_module('c-' + mpi, kwargs: in_c)]
  with_mpi = {'include_directories': root, 'dependencies': [mpis[mpi]['library'], dl]}
  profiler = shared_module('profiler-' + mpi, 'fixture/profiler.c', kwargs: with_mpi)
  pmpi_profiler = shared_module('pmpi-profiler-' + mpi, 'fixture/profiler.c',
    c_args: '-DWRAPS_PMPI', kwargs: with_mpi)
  events = executable('events-' + mpi, 'fixture/events.c', kwargs: with_mpi)
  beside_stub = with_mpi + {
    'sources': 'fixture/stub_beside_mpi.c',
    'link_with': stub,
    'override_options': ['b_asneeded=false'],
    'link_args': '-Wl,--no-as-needed',
  }
  narrowing = executable('narrowing-' + mpi, 'fixture/narrowing.c', kwargs: with_mpi)
  through_handle = executable('through_handle-' + mpi, 'fixture/through_handle.c', kwargs: with_mpi)

  if mpi in fortran_compilers
    compile = [fortran_compilers[mpi], '@INPUT@', '-o', '@OUTPUT@', '-fallow-argument-mismatch', '-w',
      '-Wl,-rpath,' + meson.current_build_dir()]
    if get_option('b_sanitize') != 'none'
      compile += '-fsanitize=' + get_option('b_sanitize')
    endif
    in_fortran = {
      'input': ['fixture/collectives.F90', probe],
      'env': {'MPICH_FC': 'gfortran', 'OMPI_FC': 'gfortran'},
    }
    foreach binding : ['header', 'module', 'f08']
      flag = '-DBINDING_' + binding.to_upper()
      programs += custom_target(output: f'fortran-@binding@-@mpi@',
        command: [compile, flag], kwargs: in_fortran)
    endforeach
    modules += custom_target(output: f'fortran-@mpi@.so',
      command: [compile, '-DBINDING_MODULE', '-shared', '-fPIC'], kwargs: in_fortran)
  endif

  cases = {
    'back end exports': ['backend_exports', backend],
    'one job of every binding': ['job', large_program, programs],
    'starts in Init': ['starts_in_init', programs],
    'loaded late': ['late', load_late, modules, modules[0]],
    'profiler': ['profiler', profiler, c_program, large_program],
    'profiler that wraps PMPI_Init': ['profiler', pmpi_profiler, c_program, c_program],
    'profiler on one rank': ['one_rank_profiled', events,
      shared_module('collective-profiler-' + mpi, 'fixture/profiler.c',
        c_args: '-DWRAPS_COLLECTIVES', kwargs: with_mpi)],
    'stub beside MPI': ['serial', executable('beside_stub-' + mpi, kwargs: beside_stub)],
    'stub beside MPI loaded late': ['serial', load_late,
      shared_module('beside_stub_module-' + mpi, kwargs: beside_stub)],
    'off': ['off', large_program, programs],
    'narrowing': ['narrowing', narrowing],
    'two copies': ['two_copies', backend, older_copy, c_program, large_program],
    'missed Init': ['missed_init', through_handle, load_late, modules[0]],
    'own lz4 and zfp': ['own_codecs', own_codecs, c_program],
    'Fortran that is not seen': ['unseen_fortran',
      executable('unseen_fortran_user-' + mpi, 'fixture/unseen_fortran_user.c', kwargs: with_mpi),
      shared_module('unseen_fortran-' + mpi, 'fixture/unseen_fortran.c', kwargs: with_mpi)],
    'bad back end': ['bad_backend', large_program],
    'moved installation': ['moved_installation', meson.project_build_root(), c_program],
  }
  if mpis[mpi]['maker'] == 'mpich'
    cases += {'PMI port': ['pmi_port', c_program]}
  endif
  in_header = {'dependencies': mpis[mpi]['headers'], 'prefix': '#include <mpi.h>'}
  if cpp.get_define('MPI_SESSION_NULL', kwargs: in_header) != ''
    cases += {'Sessions beside Init': ['sessions', events]}
  endif
  if mpi == 'openmpi' and cpp.get_define('MPI_VERSION', kwargs: in_header) == '3'
    cases += {'narrowed arrays live on': ['kept_arrays', executable('kept_arrays-' + mpi,
      'fixture/kept_arrays.c', export_dynamic: true, kwargs: with_mpi)]}
  endif
  foreach name, arguments : cases
    test(f'@name@, @mpi@', loader_cases, args: arguments, suite: 'loader', timeout: 240,
      env: loader_environment + {'MPIEXEC': launcher.full_path()},
      depends: [installed, crowded])
  endforeach
endforeach
