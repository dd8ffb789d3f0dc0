datatype_sources = files(
  'byte_type.cpp',
  'cache.cpp',
  'constructors.cpp',
  'contents.cpp',
  'datatype.cpp',
  'device.cpp',
  'memory_map.cpp',
  'pack.cpp',
  'predefined.cpp',
  'private_memory.cpp',
  'type_map.cpp',
  'user_buffer.cpp',
)

datatypes = {}
foreach name, mpi : mpis
  datatypes += {name: static_library('datatype-' + name, datatype_sources,
    dependencies: [mpi['headers'], algorithms, dl], pic: true)}
endforeach
