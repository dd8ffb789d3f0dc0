# What an installation holds beside the programs and libraries.
manual_dir = get_option('datadir') / 'doc' / 'venturi'
install_data('../../README.md', '../../CHANGELOG.md', install_dir: manual_dir)
install_subdir('../../docs', install_dir: manual_dir)

configure_file(input: 'module.lua.in', output: meson.project_version() + '.lua',
  configuration: {
    'prefix': get_option('prefix'),
    'bindir': get_option('bindir'),
    'libdir': get_option('libdir'),
    'mandir': get_option('mandir'),
    'sysconfdir': get_option('sysconfdir'),
    'version': meson.project_version(),
  },
  install_dir: get_option('datadir') / 'modulefiles' / 'venturi')

man_page = []
if meson.can_run_host_binaries()
  man_page = custom_target(output: 'venturi.1', capture: true,
    command: [find_program('man-page'), venturi_command, get_option('prefix') / manual_dir],
    install: true,
    install_dir: get_option('mandir') / 'man1')
endif
