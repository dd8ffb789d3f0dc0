test('command', find_program('command_test.sh'),
  args: [venturi_command, loader, meson.project_source_root()])
