# One program for each MPI holds all the tests. Each job runs those that have its tag.
shim_jobs = {
  'collectives': {'ranks': 8},
  'reductions': {'ranks': 8},
  'ops': {'ranks': 4},
  'sums': {'ranks': 16, 'only': 'mpich'},
  'datatypes': {'ranks': 3},
  'values': {'ranks': 3},
  'inter': {'ranks': 8},
  'nodes': {'ranks': 8},
  'merged': {'ranks': 6, 'variables': ['VENTURI_NONBLOCKING=true', 'TEST_THREADS=1']},
  'merged and verified': {
    'ranks': 6,
    'tag': 'merged',
    'only': 'openmpi',
    'variables': ['VENTURI_NONBLOCKING=true', 'VENTURI_MODE=verify'],
  },
  'cliques': {'ranks': 5, 'only': 'mpich', 'variables': ['MPIR_CVAR_NUM_CLIQUES=2']},
  'neighbours': {'ranks': 8},
  'invisible': {'ranks': 2},
  'eager': {'ranks': 2},
  'pending': {'ranks': 3},
  'room': {'ranks': 3},
  'routes': {'ranks': 4},
  'state': {'ranks': 4},
  'pair': {'ranks': 2},
  'threads': {'ranks': 3},
  'finalize': {'ranks': 3},
  'bypass': {'ranks': 2, 'variables': ['VENTURI_MIN_NODES=1']},
  # Debian's MPICH cannot spawn.
  'spawn': {'ranks': 2, 'only': 'openmpi'},
  'huge': {'ranks': 2, 'only': 'mpich', 'suite': 'large'},
  # These start jobs of their own.
  'jobs': {},
  'late': {'only': 'mpich', 'suite': 'large'},
  'stranded': {'suite': 'large'},
}

# A sanitizer's allocator keeps freed memory, and aborts where an allocation would fail. Its
# frames on the stack are larger.
if get_option('b_sanitize') == 'none'
  shim_jobs += {
    'overlap': {'ranks': 2},
    'starved': {'ranks': 3},
    'stack': {'ranks': 2},
    'stack when observing': {
      'ranks': 2,
      'tag': 'stack',
      'variables': ['VENTURI_MODE=observe', 'VENTURI_REPORT=/dev/null'],
    },
    'scratch': {'ranks': 3, 'only': 'mpich', 'suite': 'large'},
    'churn': {'ranks': 2, 'suite': 'large'},
  }
endif

gpu_drivers = {}
foreach name, version : {'cuda': '1', 'amdhip64': '6', 'hsa-runtime64': '1', 'ze_loader': '1'}
  driver = shared_library(name, 'fixture/gpu_driver.c',
    soversion: version, c_args: '-fvisibility=default')
  gpu_drivers += {name: driver}
  shim_jobs += {name: {
    'ranks': 3,
    'tag': 'devices',
    'variables': ['TEST_GPU_DRIVER=' + driver.full_path(), 'VENTURI_NONBLOCKING=true',
      'TEST_THREADS=1'],
    'depends': driver,
  }}
endforeach

shim_test_values = static_library('values',
  'fixture/job.cpp', 'fixture/serial.cpp', 'fixture/values.cpp',
  include_directories: root, override_options: 'optimization=1')

shim_preload = loader.full_path() + ':' + crowded.full_path()

foreach mpi, backend : backends
  program = executable('shim-' + mpi,
    'suite.cpp', 'fixture/invoke.cpp', 'fixture/region.cpp', 'fixture/stand_in.cpp',
    dependencies: [catch_runner, mpis[mpi]['library'], json, threads, dl],
    link_with: shim_test_values,
    export_dynamic: true,
    override_options: quick_build)

  launcher = launchers[mpi]
  maker = mpis[mpi]['maker']
  variables = mpi_environment + {
    'TEST_MPIEXEC': launcher.full_path(),
    'TEST_PRELOAD': shim_preload,
    'TEST_PRELOAD_WITHOUT_LIBRARY': crowded.full_path(),
    # Before Meson's own timeout, since only the launcher can end all its ranks.
    'MPIEXEC_TIMEOUT': '240',
  }

  foreach name, job : shim_jobs
    if job.get('only', maker) != maker
      continue
    endif
    command = [program, '[@0@]'.format(job.get('tag', name))]
    if job.has_key('ranks')
      command = [launcher.full_path(), '-n', job['ranks'].to_string(),
        'env', 'LD_PRELOAD=' + shim_preload, job.get('variables', []), command]
    endif
    test(f'@name@, @mpi@', find_program('env'), args: command, env: variables,
      suite: ['shim', job.get('suite', [])],
      depends: [loader, backend, crowded, job.get('depends', [])],
      timeout: 260)
  endforeach
endforeach
