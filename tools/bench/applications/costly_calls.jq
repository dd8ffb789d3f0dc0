# Turns the report of an observed run into cases for `venturi bench`: each collective between hosts
# that takes at least 2% of the run, at the size at which it costs most.
def total(figure): map(figure) | add // 0;
def bytes: .rank_calls * .mean_bytes;
def is_nonblocking: .collective | startswith("i");

(0.02 * .wall_seconds) as $least
| (.rows | map(select(.collective == "wait")) | total(.seconds)) as $waits
| (.rows | map(select(is_nonblocking or .collective == "send")) | total(bytes)) as $awaited_bytes
| .rows
| map(select(.collective | test("^i?(bcast|reduce|allreduce|allgather|alltoall|gather|scatter)"))
  | select(.communicator == "intra" and .nodes > 1 and .mean_bytes > 0)
  # A nonblocking call's time passes in the waits, which it shares with the others by its bytes.
  | if is_nonblocking then .seconds += $waits * bytes / $awaited_bytes else . end)
| group_by(.collective)
| map(select(total(.seconds) >= $least) | max_by(.seconds)
  # A report does not tell whether a call is in place. Open MPI's Iallreduce has a slower default
  # there, so a search of the other kind would miss the settings that such a program needs.
  | {collective, size: (.mean_bytes | ceil), in_place: (.collective == "iallreduce")})
