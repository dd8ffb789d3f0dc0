#pragma once

namespace venturi {

/// A function as the loader takes it.
void* address(auto* function) { return reinterpret_cast<void*>(function); }

}  // namespace venturi
