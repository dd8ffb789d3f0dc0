# Preloaded by the tests, which run more ranks than there are cores. It goes into programs that
# have no sanitizer too, and fortification would redefine the `read` that it wraps.
crowded = shared_module('crowded', 'crowded.c',
  c_args: ['-U_FORTIFY_SOURCE', '-fno-sanitize=all', '-Wno-pedantic'],
  link_args: '-fno-sanitize=all',
  dependencies: dl)

# `cluster` compiles the source that lies beside it.
install_data('cluster', 'crowded.c', install_dir: get_option('datadir') / 'venturi' / 'testbed')
