subdir('datatype')
subdir('report')
subdir('entry')
subdir('loader')

backend_sources = files(
  'call/alltoallv.cpp',
  'call/facts.cpp',
  'call/intercept.cpp',
  'call/learner.cpp',
  'call/operation.cpp',
  'call/passage.cpp',
  'call/router.cpp',
  'call/verify.cpp',
  'collectives.cpp',
  'communicator.cpp',
  'journal.cpp',
  'link/channel.cpp',
  'link/foreign.cpp',
  'link/handshake.cpp',
  'link/mpi_transport.cpp',
  'link/node_segment.cpp',
  'link/resources.cpp',
  'log.cpp',
  'runtime.cpp',
)

# A back end names no MPI library: its symbols come from the one that the program has loaded.
backend_exports = meson.current_source_dir() / 'backend.map'
backends = {}
foreach name, mpi : mpis
  backends += {name: shared_module('venturi-' + name, backend_sources, datatype_sources, entry_sources,
    dependencies: [mpi['headers'], report, config, algorithms, fmt, dl, static_runtime],
    link_args: ['-Wl,-z,lazy', '-Wl,--version-script=' + backend_exports],
    link_depends: backend_exports,
    install: true,
    install_dir: get_option('libdir') / 'venturi')}
endforeach
