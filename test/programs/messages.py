"""Passes buffers and pickled objects round a ring. mpi4py receives objects with matched probes."""

import numpy as np
from mpi4py import MPI

comm = MPI.COMM_WORLD
after, before = (comm.rank + 1) % comm.size, (comm.rank - 1) % comm.size


def field(rank: int) -> np.ndarray:
    return np.arange(50_000) % 100 + float(rank)


got = np.empty(50_000)
comm.Sendrecv(field(comm.rank), after, recvbuf=got, source=before)
assert (got == field(before)).all()

got = np.empty(50_000)
MPI.Request.Waitall([comm.Irecv(got, before), comm.Isend(field(comm.rank), after)])
assert (got == field(before)).all()

sent = comm.isend({"field": field(comm.rank)}, after)
assert (comm.recv(source=MPI.ANY_SOURCE)["field"] == field(before)).all()
sent.wait()

if MPI.Get_version() >= (4, 1):
    got = np.empty(50_000)
    exchange = comm.Isendrecv(field(comm.rank), after, recvbuf=got, source=before)
    statuses = [MPI.Status()]
    while not MPI.Request.Get_status_all([exchange], statuses):
        pass
    assert (got == field(before)).all() and statuses[0].Get_count(MPI.DOUBLE) == got.size
    exchange.Wait()

print("finished")
