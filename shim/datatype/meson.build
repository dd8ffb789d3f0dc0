datatype_sources = files(
  'datatype.cpp',
  'device.cpp',
  'predefined.cpp',
  'type_map.cpp',
  'user_buffer.cpp',
)
