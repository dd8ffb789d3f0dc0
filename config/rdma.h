// RDMA devices, as Linux tells of them in sysfs and procfs.
#pragma once

namespace venturi {

/// An active port of InfiniBand, RoCE, Omni-Path or EFA, or a Slingshot adapter.
bool has_rdma_device();

/// Whether this process holds such a device open, as an MPI does that sends through it.
bool uses_rdma_device();

}  // namespace venturi
