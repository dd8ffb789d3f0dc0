sends_sources = files(
  'announcements.cpp',
  'message_state.cpp',
  'matching.cpp',
  'message.cpp',
  'message_frame.cpp',
  'pooled_buffer.cpp',
  'receive.cpp',
  'send.cpp',
  'transfers.cpp',
  'verify_frame.cpp',
)
