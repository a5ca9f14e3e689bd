#!/bin/sh
# The image's build step: install Gleaner, with the cluster's drivers, in a new virtual environment at $1.
set -eu
target=$1
cd "$(dirname "$0")/.."

python -m venv "$target"
install() {
    "$target/bin/python" -m pip install --no-cache-dir --disable-pip-version-check --constraint constraints.txt "$@"
}
install ${TORCH_INDEX:+--index-url "$TORCH_INDEX"} --no-deps torch
install ".[cluster]"
cp docker/healthcheck.py "$target"
