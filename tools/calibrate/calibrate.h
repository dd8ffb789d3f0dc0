// `venturi calibrate`.
#pragma once

#include "tools/calibrate/request.h"

namespace venturi::calibrate {

void calibrate(Request request);

}  // namespace venturi::calibrate
