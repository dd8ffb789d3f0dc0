// This program exports functions named like lz4's and zfp's, which the codecs must never reach.
#include <dlfcn.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include "compress/frame.h"
#include "test/catch.h"

#define PROGRAMS_OWN(name) \
  extern "C" [[gnu::visibility("default")]] void name() { std::abort(); }

#if LZ4_IS_HIDDEN
PROGRAMS_OWN(LZ4_compress_fast_extState)
PROGRAMS_OWN(LZ4_initStream)
PROGRAMS_OWN(LZ4_decompress_safe)
#endif
PROGRAMS_OWN(zfp_compress)
PROGRAMS_OWN(stream_open)
// What zfp calls in itself is safe only with deep binding, which AddressSanitizer rules out.
#ifndef __SANITIZE_ADDRESS__
PROGRAMS_OWN(zfp_field_dimensionality)
PROGRAMS_OWN(zfp_encode_block_strided_float_1)
PROGRAMS_OWN(stream_flush)
#endif

namespace venturi {
namespace {

/// In a child, since a library once loaded stays.
Format format_used_by(Codec codec, const char* loaded_before = nullptr) {
  const pid_t child = fork();
  if (child == 0) {
    if (loaded_before != nullptr && dlopen(loaded_before, RTLD_NOW) == nullptr) _exit(0);
    void* module = dlopen(CODEC_MODULE, RTLD_NOW | RTLD_GLOBAL);
    const int format = reinterpret_cast<int (*)(Codec)>(dlsym(module, "format_used_by"))(codec);
    const bool leaks_names = dlsym(RTLD_DEFAULT, "zfp_decompress") != nullptr ||
                             (LZ4_IS_HIDDEN && dlsym(module, "LZ4_compress_default") != nullptr);
    _exit(leaks_names ? 0 : format);
  }
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  REQUIRE(WIFEXITED(status));
  return static_cast<Format>(WEXITSTATUS(status));
}

TEST_CASE("The codecs and a program's own lz4 and zfp never meet") {
  CHECK(format_used_by(Codec::lz4) == Format::lz4);
  CHECK(format_used_by(Codec::zfp) == Format::zfp);
}

TEST_CASE("Loading zfp leaves the processors that the thread may use") {
  const pid_t child = fork();
  if (child == 0) {
    setenv("OMP_PROC_BIND", "true", 1);
    cpu_set_t before{};
    cpu_set_t after{};
    sched_getaffinity(0, sizeof before, &before);
    void* module = dlopen(CODEC_MODULE, RTLD_NOW);
    const auto use = reinterpret_cast<int (*)(Codec)>(dlsym(module, "format_used_by"));
    if (static_cast<Format>(use(Codec::zfp)) != Format::zfp) _exit(1);
    sched_getaffinity(0, sizeof after, &after);
    _exit(CPU_EQUAL(&before, &after) ? 0 : 2);
  }
  int status = -1;
  REQUIRE(waitpid(child, &status, 0) == child);
  CHECK(status == 0);
}

TEST_CASE("Without a usable zfp, quant stands in") {
  CHECK(format_used_by(Codec::zfp, OTHER_ZFP) == Format::packed);
}

}  // namespace
}  // namespace venturi
