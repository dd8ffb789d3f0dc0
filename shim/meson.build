subdir('report')
subdir('entry')
subdir('front')

backends = {}
