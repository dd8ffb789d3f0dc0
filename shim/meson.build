subdir('datatype')
subdir('report')
subdir('loader')
subdir('sends')

# It has no MPI in it, and is tested without.
learner = declare_dependency(
  link_with: static_library('learner', 'select/learner.cpp', dependencies: report, pic: true),
  dependencies: [report, algorithms])

backend_sources = files(
  'bindings/attribute_callbacks.cpp',
  'bindings/elf_object.cpp',
  'bindings/fortran.cpp',
  'bindings/kept_addresses.cpp',
  'bindings/lifecycle.cpp',
  'bindings/lookup.cpp',
  'bindings/nonblocking.cpp',
  'bindings/nonblocking_requests.cpp',
  'bindings/point_to_point.cpp',
  'bindings/point_to_point_setup.cpp',
  'bindings/profilers.cpp',
  'bindings/rebinding.cpp',
  'bindings/thread_hazards.cpp',
  'bindings/unseen_fortran.cpp',
  'bindings/waiting_calls.cpp',
  'collectives/gathering.cpp',
  'collectives/invocation.cpp',
  'collectives/native.cpp',
  'collectives/pairwise.cpp',
  'collectives/reducing.cpp',
  'collectives/transfer.cpp',
  'collectives/verify.cpp',
  'comm/attribute_snapshot.cpp',
  'comm/channel.cpp',
  'comm/context.cpp',
  'comm/foreign.cpp',
  'comm/handshake.cpp',
  'comm/job.cpp',
  'comm/link_speed.cpp',
  'comm/neighbours.cpp',
  'loader/dynamic_section.cpp',
  'log.cpp',
  'report/recorder.cpp',
  'report/speeds.cpp',
  'requests/completion.cpp',
  'requests/generalized_request.cpp',
  'requests/nonblocking/completion.cpp',
  'requests/nonblocking/context.cpp',
  'requests/nonblocking/edge_sizes.cpp',
  'requests/nonblocking/failure_notices.cpp',
  'requests/nonblocking/members.cpp',
  'requests/nonblocking/mpi_agreement.cpp',
  'requests/nonblocking/pending_call.cpp',
  'requests/nonblocking/progress.cpp',
  'requests/nonblocking/request_table.cpp',
  'requests/nonblocking/route.cpp',
  'requests/nonblocking/service.cpp',
  'requests/nonblocking/worker.cpp',
  'requests/pending.cpp',
  'requests/persistent_requests.cpp',
  'select/announcements.cpp',
  'select/dispatch.cpp',
  'select/native_calls.cpp',
  'select/route_cache.cpp',
  'select/route.cpp',
  'select/runtime.cpp',
  'select/selection_by_edge.cpp',
  'transport/mpi_transport.cpp',
  'transport/node_segment.cpp',
  'transport/offer_listeners.cpp',
  'transport/scratch_pool.cpp',
  'transport/stall.cpp',
  'transport/tag_space.cpp',
)

# A back end names no MPI library: its symbols come from the one that the program has loaded.
backend_exports = meson.current_source_dir() / 'backend.map'
backends = {}
foreach name, mpi : mpis
  backends += {name: shared_module('venturi-' + name, backend_sources, sends_sources,
    link_whole: datatypes[name],
    dependencies: [mpi['headers'], learner, config, fmt, dl, static_runtime],
    link_args: ['-Wl,-z,lazy', '-Wl,--version-script=' + backend_exports],
    link_depends: backend_exports,
    install: true,
    install_dir: get_option('libdir') / 'venturi')}
endforeach
