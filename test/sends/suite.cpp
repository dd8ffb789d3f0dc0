// One translation unit, so that Catch's header is compiled once.
// NOLINTBEGIN(bugprone-suspicious-include)
#include "test/sends/buffers.cpp"
#include "test/sends/data.cpp"
#include "test/sends/matching.cpp"
#include "test/sends/memory.cpp"
#include "test/sends/requests.cpp"
#include "test/sends/sites.cpp"
#include "test/sends/support.cpp"
#include "test/shim/fixture/main.cpp"
// NOLINTEND(bugprone-suspicious-include)
