compress_tests = executable('compress_tests',
  'bench_test.cpp', 'bounded_test.cpp', 'corruption_test.cpp', 'environment_test.cpp',
  'fills_test.cpp', 'integers_test.cpp', 'lossless_test.cpp', 'range_test.cpp', 'records_test.cpp',
  'snap_test.cpp', 'targets_test.cpp',
  link_with: static_library('compress_fields', 'fields.cpp', dependencies: compress),
  dependencies: [catch_main, codecs_table, highway],
  override_options: quick_build)
test('codecs', compress_tests, suite: 'compress', timeout: 120)

# The codecs in a shared object, as in a back end, inside a program with an lz4 and a zfp of its own.
codec_module = shared_module('codec_module', 'codec_module.cpp', dependencies: compress)
other_zfp = shared_module('other_zfp', 'other_zfp.c', link_args: '-Wl,-soname,libzfp.so.1')
test('codecs beside other libraries',
  executable('isolation_test', 'isolation_test.cpp',
    cpp_args: [
      '-DCODEC_MODULE="@0@"'.format(codec_module.full_path()),
      '-DOTHER_ZFP="@0@"'.format(other_zfp.full_path()),
      '-DLZ4_IS_HIDDEN=@0@'.format(lz4_is_hidden),
    ],
    dependencies: [catch_main, dl],
    export_dynamic: true,
    override_options: quick_build),
  depends: [codec_module, other_zfp],
  suite: 'compress')

# Needs a build made with clang and -fsanitize=fuzzer-no-link; docs/internals.md has the commands.
if '-fsanitize=fuzzer-no-link' in get_option('cpp_args')
  executable('fuzz_codecs', 'fuzz.cpp',
    '../../shim/sends/message_frame.cpp', '../../shim/sends/pooled_buffer.cpp',
    dependencies: codecs_table, link_args: '-fsanitize=fuzzer')
endif
