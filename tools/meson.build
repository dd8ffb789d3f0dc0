subdir('testbed')
subdir('bench')
subdir('command')
