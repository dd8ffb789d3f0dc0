# shellcheck shell=bash disable=SC2034,SC2154
# The part of tools/bench/programs that finds native MPI's best settings for the loaded program.

# Leaves the settings in `tuning`, each as NAME=VALUE, and a sentence about them in `tuning_note`.
# The report, the cases and the search's results go into this folder.
find_native_settings() {
  local folder=$1 calls
  tuning=()
  mkdir -p "$folder" && rm -f "$folder"/*.json
  run_once "--mode observe --report $folder/report.json" >/dev/null
  jq -f "$applications/costly_calls.jq" "$folder/report.json" >"$folder/cases.json" || return
  calls=$(jq -r 'map("\(.collective) of \(.size) bytes") | join(", ")' "$folder/cases.json")
  if [[ -z $calls ]]; then
    tuning_note='it spends too little time in collectives for any setting to help'
    return
  fi
  # Venturi's own time is of no interest here, so it spends none on learning.
  within "$limit" "${testbed[@]}" -r "$rate" -- "$venturi" bench --tuned-native --algorithm native \
    --cases "$folder/cases.json" --repetitions 3 --sample-seconds 0.02 \
    --json "$folder/search.json" || return
  mapfile -t tuning < <(jq -r \
    '[.results[].tuned_native | select(.speedup > 1).settings[]] | unique[]' "$folder/search.json")
  tuning_note="no settings beat the default for $calls"
  ((${#tuning[@]} == 0)) || tuning_note="\`${tuning[*]}\`, from a search for $calls"
}
