entry_sources = files('fortran.cpp', 'lookup.cpp')
