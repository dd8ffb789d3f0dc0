#include "compress/zfp_library.h"

#include <dlfcn.h>
#include <sched.h>

#include <optional>
#include <vector>

namespace venturi {
namespace {

template <class Pointer>
bool find(void* library, const char* name, Pointer& pointer) {
  pointer = reinterpret_cast<Pointer>(dlsym(library, name));
  return pointer != nullptr;
}

/// zfp loads libgomp, which under OMP_PROC_BIND binds the loading thread to one processor.
void* open_keeping_affinity(const char* name, int flags) {
  // The kernel refuses a mask that is shorter than its own, which may exceed one cpu_set_t.
  std::vector<cpu_set_t> mask(64);
  const std::size_t bytes = mask.size() * sizeof(cpu_set_t);
  const bool known = sched_getaffinity(0, bytes, mask.data()) == 0;
  void* const handle = dlopen(name, flags);
  if (known) sched_setaffinity(0, bytes, mask.data());
  return handle;
}

std::optional<ZfpLibrary> load() {
  // Deep binding keeps zfp's calls to itself away from the program's zfp. Sanitizers refuse it.
  const bool sanitized = dlsym(RTLD_DEFAULT, "__sanitizer_print_stack_trace") != nullptr ||
                         dlsym(RTLD_DEFAULT, "__asan_init") != nullptr;
  void* handle = open_keeping_affinity("libzfp.so." _zfp_str(ZFP_VERSION_MAJOR),
                                       RTLD_NOW | RTLD_LOCAL | (sanitized ? 0 : RTLD_DEEPBIND));
  ZfpLibrary zfp{};
  const std::size_t* word_bits = nullptr;
  const unsigned* codec_version = nullptr;
  if (handle == nullptr || !find(handle, "stream_open", zfp.open) ||
      !find(handle, "stream_close", zfp.close) || !find(handle, "stream_rewind", zfp.rewind) ||
      !find(handle, "zfp_compress", zfp.compress) ||
      !find(handle, "zfp_decompress", zfp.decompress) ||
      !find(handle, "stream_word_bits", word_bits) ||
      !find(handle, "zfp_codec_version", codec_version)) {
    return std::nullopt;
  }
  zfp.word_bits = *word_bits;
  zfp.codec_version = *codec_version;
  return zfp;
}

}  // namespace

const ZfpLibrary* zfp_library() {
  static const std::optional<ZfpLibrary> library = load();
  return library ? &*library : nullptr;
}

}  // namespace venturi
