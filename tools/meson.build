subdir('bench')
subdir('command')
