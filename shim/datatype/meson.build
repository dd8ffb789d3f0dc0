datatype_sources = files(
  'cache.cpp',
  'constructors.cpp',
  'contents.cpp',
  'datatype.cpp',
  'device.cpp',
  'pack.cpp',
  'predefined.cpp',
  'type_map.cpp',
  'user_buffer.cpp',
)
