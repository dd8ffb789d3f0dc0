// VENTURI_MODE=verify: the sender decodes its own frame, and compares that with the message.
#pragma once

#include "shim/datatype/user_buffer.h"

namespace venturi::p2p {

/// The largest difference. A broken promise stops the job.
double verify_frame(ConstBytes frame, const UserBuffer& message, const Encoding& encoding);

}  // namespace venturi::p2p
