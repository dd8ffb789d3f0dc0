// Whether this node has an RDMA device, as Linux tells in sysfs.
#pragma once

namespace venturi {

/// An active port of InfiniBand, RoCE, Omni-Path or EFA, or a Slingshot adapter.
bool has_rdma_device();

}  // namespace venturi
