subdir('testbed')
subdir('bench')
subdir('simulator')
subdir('command')
