subdir('bench/codecs')
subdir('testbed')
subdir('bench')
subdir('command')
