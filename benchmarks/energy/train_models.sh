#!/usr/bin/env bash
# Rebuilds the bundled models and those that the energy report compares them with.
# Usage: benchmarks/energy/train_models.sh TRAIN.txt WORK_FOLDER
# The float models stay in WORK_FOLDER. Running it again resumes.
set -euo pipefail
text=$1 work=$2
root=$(cd "$(dirname "$0")/../.." && pwd)

# make FOLDER NAME [OPTION…]: train NAME, and store it compactly in FOLDER.
make() {
    local folder=$1 name=$2 baseline=(--baseline dense-lm)
    shift 2
    [[ -f $work/$name.h5 ]] || spikevox train "$text" -o "$work/$name.h5" \
        --rename Tom=Tom,Ben,Sam,Jack,Dan,Max,Leo,Paul,Mark,Joe,Tim,Adam \
        --rename Mary=Mary,Anna,Kate,Lucy,Emma,Rose "$@"
    [[ $name == dense-* ]] && baseline=()
    spikevox convert "$work/$name.h5" -o "$root/$folder/$name.h5" --compact "${baseline[@]}"
}

make spikevox_neuro/bundled dense-lm --architecture dense
make spikevox_neuro/bundled spikegpt-mini --architecture spikegpt
make benchmarks/models rwkv --architecture rwkv
teacher=(--teacher "$root/benchmarks/models/rwkv.h5")
make spikevox_neuro/bundled spikevox-lm "${teacher[@]}" --rate 0.093

for width in 96 128; do
    make benchmarks/models "dense-$width" --architecture dense --width "$width"
done
for rate in 0.05 0.16; do
    make benchmarks/models "spikevox-lm-$rate" --start-from "$work/spikevox-lm.h5" \
        "${teacher[@]}" --rate "$rate" --passes 0.1 --learning-rate 0.005 --seed 1
done
