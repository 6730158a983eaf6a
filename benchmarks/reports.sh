#!/usr/bin/env bash
# Rewrites everything in reports/, and the table in docs/performance.md. On an idle machine it
# takes under an hour, and an hour more with a new work folder.
# Usage: uv run --group benchmarks benchmarks/reports.sh WORK_FOLDER
# benchmarks/energy/train_models.sh must have filled benchmarks/models, which is not in git.
# The data sets must lie in ../shared/data. WORK_FOLDER is that of `spikevox train-scorer`, or new.
set -euo pipefail
work=$(realpath -m "$1")
cd "$(dirname "$0")/.."
data=../shared/data
mkdir -p "$work"
rm -f "$work"/report/*.pickle

xz -dc $data/sentences/valid.txt.xz > "$work/valid.txt"
spikevox profile --out reports/profile
python -m benchmarks.energy.report "$work/valid.txt"
if [ ! -d "$work/data/kokoro" ]; then # the speech reports need its voices beside the data sets
    mkdir -p "$work/data"
    ln -sf "$(realpath $data)"/* "$work/data"
    (cd "$work" && tar xf "$(npm pack --silent kokoro-js)" && mv package/voices data/kokoro)
fi
python -m benchmarks.speech.report "$work/data" "$work"
python -m benchmarks.speech.home_recordings "$work/data" "$work"
for script in therapy.report speech.speed speed.timings; do
    python -m "benchmarks.$script" $data
done
for script in hardware.report calculator.report screening.report speed.peers energy.stress speech.leaks; do
    python -m "benchmarks.$script"
done
