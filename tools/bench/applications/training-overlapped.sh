# shellcheck shell=bash disable=SC2034,SC2154
# shellcheck source=tools/bench/applications/training.sh
source "$applications/training.sh"
title='Training, overlapped'
command+=(--overlap)
bounded+=' --nonblocking true'
