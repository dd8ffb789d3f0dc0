# Turns one program's runs into rows of a Markdown table, and fails if a run or its answer is bad.
# Each line has, between tabs: the settings, "native", "unshaped" or "tuned", the tolerance, seconds,
# bytes on the wire, and the answer, which is empty if the run failed. The answer may end in
# "residual=NUMBER". `title` names the program, and `tunes` is "true" for tuned native's columns.
BEGIN {
  FS = "\t"
  number = "[-+]?[0-9]+\\.?[0-9]*([eE][-+]?[0-9]+)?"
  largest_residual_growth = 100
}

{
  if (!($1 in runs) && $1 !~ /^(native|unshaped|tuned)$/) order[++rows] = $1
  run = ++runs[$1]
  tolerance[$1] = $2 + 0
  seconds[$1, run] = $3 + 0
  bytes[$1, run] = $4 + 0
  # Some awks would read "nan" or an overflow's asterisks as zero, or as equal to anything.
  if ($5 !~ "^" number "( |$)") failed[$1] = 1
  value[$1, run] = $5 + 0
  rest[$1, run] = $5
  if (split($5, parts, " residual=") == 2) {
    if (parts[2] !~ "^" number "$") failed[$1] = 1
    if (abs(parts[2] + 0) > residual[$1] + 0) residual[$1] = abs(parts[2] + 0)
    rest[$1, run] = parts[1] " with a residual"
  }
  sub(/^[^ ]*/, "", rest[$1, run])
}

function abs(x) { return x < 0 ? -x : x }

function median(figures, settings,    count, sorted, i, j) {
  count = runs[settings]
  for (i = 1; i <= count; i++) {
    for (j = i; j > 1 && sorted[j - 1] > figures[settings, i]; j--) sorted[j] = sorted[j - 1]
    sorted[j] = figures[settings, i]
  }
  return (sorted[int((count + 1) / 2)] + sorted[int(count / 2) + 1]) / 2
}

# From the nearest native answer, since those may differ too; -1 if none has the same further words.
function deviation(settings, run,    i, native, apart, least) {
  least = -1
  for (i = 1; i <= runs["native"]; i++) {
    if (rest["native", i] != rest[settings, run]) continue
    native = value["native", i]
    apart = abs(value[settings, run] - native) / (native == 0 ? 1 : abs(native))
    if (least < 0 || apart < least) least = apart
  }
  return least
}

function bad(why) {
  status = 1
  return "FAILED: " why
}

# Why the answers with these settings are bad, or nothing. Leaves their largest deviation in `moved`.
function fault(settings,    run, apart) {
  moved = 0
  for (run = 1; run <= runs[settings]; run++) {
    apart = deviation(settings, run)
    if (apart < 0)
      return "its answer ends in" rest[settings, run] ", native's in" rest["native", 1]
    if (apart > moved) moved = apart
  }
  if (moved > tolerance[settings]) return sprintf("%.1e, above %g", moved, tolerance[settings])
  if (residual[settings] > largest_residual_growth * residual["native"])
    return sprintf("its residual is %.1e, native's %.1e", residual[settings], residual["native"])
  return ""
}

function verdict(settings,    why) {
  why = fault(settings)
  return why != "" ? bad(why) : moved == 0 ? "0" : sprintf("%.1e", moved)
}

function ratio(a, b) { return b > 0 ? sprintf("%.2f", a / b) : "-" }

# Where there are unshaped runs, their time and the range of the repetitions' own speed-ups.
function unshaped_cells(settings,    run, speedup, least, most) {
  if (!("unshaped" in runs)) return ""
  if ("unshaped" in failed) return " " bad("an unshaped run gave no answer") " | - |"
  for (run = 1; run <= runs[settings]; run++) {
    speedup = ratio(seconds["native", run], seconds[settings, run]) + 0
    if (run == 1 || speedup < least) least = speedup
    if (run == 1 || speedup > most) most = speedup
  }
  return sprintf(" %.2f s | %.2f to %.2f |", median(seconds, "unshaped"), least, most)
}

# Tuned native's time and the speed-up over the better native. Settings that spoil the answer are
# MPI's fault and not Venturi's, so they only drop out.
function tuned_cells(native, ours,    why, tuned) {
  if (tunes != "true") return ""
  if (!("tuned" in runs)) return " the default won | " ratio(native, ours) " |"
  why = ("tuned" in failed) ? "a run gave no answer" : fault("tuned")
  if (why != "") return " not counted: " why " | " ratio(native, ours) " |"
  tuned = median(seconds, "tuned")
  return sprintf(" %.2f s | %s |", tuned, ratio(tuned < native ? tuned : native, ours))
}

END {
  for (row = 1; row <= rows; row++) {
    settings = order[row]
    printf "| %s | %s | ", title, (settings == "none" ? settings : "`" settings "`")
    if ("native" in failed || settings in failed) {
      which = "native" in failed ? "a native run" : "a run"
      print "- | - | - | - | " bad(which " gave no answer") " |"
      continue
    }
    native = median(seconds, "native")
    ours = median(seconds, settings)
    printf "%.2f s | %.2f s | %s | %s | %s |%s\n", native, ours, ratio(native, ours),
      ratio(median(bytes, settings), median(bytes, "native")), verdict(settings),
      unshaped_cells(settings) tuned_cells(native, ours)
  }
  exit status
}
