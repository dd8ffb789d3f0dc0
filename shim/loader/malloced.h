// Heap memory for the loader, which has no operator new and whose callers may have little stack.
#pragma once

#include <cstdlib>
#include <memory>

namespace venturi {

struct Free {
  void operator()(void* memory) const { std::free(memory); }
};

template <class Element>
using Malloced = std::unique_ptr<Element, Free>;

}  // namespace venturi
