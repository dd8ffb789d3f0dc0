# A program may have its own lz4 or zfp, of another version. So lz4 is linked statically and hidden
# where its archive can go into a shared object, and zfp is loaded by hand when first asked for.
lz4 = dependency('liblz4', include_type: 'system')
lz4_archive = cpp.find_library('lz4', static: true, required: false,
  dirs: lz4.get_variable(pkgconfig: 'libdir'))
lz4_is_hidden = lz4_archive.found() and cpp.links('''#include <lz4.h>
    int use(char* p) { return LZ4_compress_default(p, p, 1, 1) + LZ4_decompress_safe(p, p, 1, 1); }''',
    args: ['-shared', '-fPIC', '-Wl,-z,text'], name: 'static lz4 in a shared object',
    dependencies: [lz4.partial_dependency(compile_args: true, includes: true), lz4_archive])
if lz4_is_hidden
  lz4 = declare_dependency(link_args: '-Wl,--exclude-libs,liblz4.a',
    dependencies: [lz4.partial_dependency(compile_args: true, includes: true), lz4_archive])
endif

zfp_headers = declare_dependency()
if not cpp.has_header('zfp.h')
  zfp_headers = dependency('zfp', method: 'cmake', modules: 'zfp::zfp', include_type: 'system')
  zfp_headers = zfp_headers.partial_dependency(compile_args: true, includes: true)
endif

highway = dependency('libhwy', version: '>=1.0.3', include_type: 'system')

compress = declare_dependency(
  link_with: static_library('compress',
    'accuracy.cpp', 'codec.cpp', 'constant.cpp', 'escapes.cpp', 'lossless.cpp', 'lz4_frame.cpp',
    'packed.cpp', 'packing.cpp', 'patches.cpp', 'sample.cpp', 'shuffle.cpp', 'survey.cpp',
    'tolerance.cpp', 'zfp_frame.cpp', 'zfp_library.cpp',
    'likeness.cpp',
    dependencies: [highway, lz4, zfp_headers, dl],
    include_directories: root,
    override_options: hot_build,
    pic: true),
  include_directories: root)
