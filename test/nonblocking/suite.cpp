// All that needs Catch2, as one translation unit: its header takes longer to compile than any of
// these files.
// NOLINTBEGIN(bugprone-suspicious-include)
#include "test/nonblocking/callbacks.cpp"
#include "test/nonblocking/forms.cpp"
#include "test/nonblocking/order.cpp"
#include "test/nonblocking/process.cpp"
#include "test/nonblocking/requests.cpp"
#include "test/nonblocking/room.cpp"
#include "test/nonblocking/stalls.cpp"
#include "test/shim/fixture/main.cpp"
#include "test/shim/fixture/trial.cpp"
#include "test/shim/fixture/world.cpp"
// NOLINTEND(bugprone-suspicious-include)
