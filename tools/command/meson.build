cli11 = dependency('CLI11', include_type: 'system')
# The library itself is loaded on demand.
libdw_headers = dependency('libdw', include_type: 'system').partial_dependency(compile_args: true,
  includes: true)

# One `..` for each level of bindir, which lies in the prefix as libdir does.
bin_to_lib = ''
foreach level : get_option('bindir').split('/')
  bin_to_lib += '../'
endforeach
bin_to_lib = bin_to_lib / get_option('libdir')

gain = declare_dependency(
  link_with: static_library('gain', 'advice.cpp', 'call_sites.cpp', 'gain.cpp', 'routines.cpp',
    'source_lines.cpp', calibrate_target_sources,
    dependencies: [libdw_headers, report], override_options: cold_build),
  dependencies: [dl, report])

# CLI11 takes several times as long to compile when it is optimised.
command_line = static_library('command_line',
  'bench.cpp',
  'commands.cpp',
  'main.cpp',
  'simulate.cpp',
  dependencies: [bench, cli11, codecs_table, config, simulator],
  override_options: ['optimization=0'])

venturi_command = executable('venturi',
  calibrate_sources,
  'explain.cpp',
  'html.cpp',
  'inspect.cpp',
  'launch.cpp',
  'report.cpp',
  'report_page.cpp',
  'starting_policy.cpp',
  cpp_args: '-DVENTURI_BIN_TO_LIB="@0@"'.format(bin_to_lib),
  link_whole: command_line,
  dependencies: [calibration, gain, routing, dl, static_runtime],
  override_options: cold_build,
  install: true)
