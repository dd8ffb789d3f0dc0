point_to_point_sources = files(
  'comm_state.cpp',
  'completion.cpp',
  'freed_requests.cpp',
  'matching.cpp',
  'message.cpp',
  'message_frame.cpp',
  'pooled_buffer.cpp',
  'receive.cpp',
  'request_table.cpp',
  'send.cpp',
  'transfers.cpp',
  'verify_frame.cpp',
)
