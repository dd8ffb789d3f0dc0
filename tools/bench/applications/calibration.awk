# One program's row of the table of calibrations. It reads the output of `venturi calibrate`, that of
# `venturi report` for an observed run, and judge.awk's rows for: no settings, the bounded ones if
# the program has any, and the calibrated policy.

# "about 2 s (41% of the run)" or "none".
function estimated(text) {
  return match(text, /[0-9]+% of the run/) ? substr(text, RSTART) + 0 : 0
}

function gains(estimate, speedup,    measured) {
  if (speedup == 0) return "-"
  measured = 100 * (1 - 1 / speedup)
  return sprintf("%d%%, %.0f%%%s", estimate, measured,
    (estimate - measured) ^ 2 > 10 ^ 2 ? ": OVER 10 POINTS APART" : "")
}

BEGIN { bounds = "none" }
/^Run [0-9]+,/ { runs++ }
/^With range_error / {
  bounds = $0
  gsub(/^With range_error |, [^,]* keeps its answer.*/, "", bounds)
}

/Estimated gain with no settings/ { lossless = estimated($0) }
/^[^ ]/ { in_ladder = /gain with range_error/ }
in_ladder && $1 + 0 > 0 { at_bound[$1 + 0] = estimated($0) }

/^\| / {
  split($0, cell, / *\| */)
  title = cell[2]
  speedup[++rows] = cell[6] + 0
  if (rows == 2 && match(cell[3], /--range-error /)) bound = substr(cell[3], RSTART + RLENGTH) + 0
}

END {
  if (rows < 3) {
    printf "| %s | %d | %s | - | %s | - |\n", title, runs, bounds, gains(lossless, speedup[1])
    exit
  }
  share = speedup[2] > 0 ? 100 * speedup[3] / speedup[2] : 0
  printf "| %s | %d | %s | %.0f%%%s | %s | %s |\n", title, runs, bounds, share,
    share < 90 ? ": UNDER 90%" : "", gains(lossless, speedup[1]), gains(at_bound[bound], speedup[2])
}
