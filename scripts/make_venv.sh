#!/bin/sh
# Makes .venv with a Python that cityflow supports: one on this machine, or else one that it fetches.
set -eu

for python in "${PYTHON:-python3}" python3.13 python3.12 python3.11; do
  if "$python" -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))' 2>/dev/null; then
    exec "$python" -m venv .venv
  fi
done

echo "cityflow needs Python 3.11 to 3.13, so it is fetching one." >&2
if "${PYTHON:-python3}" -m venv .python/uv && .python/uv/bin/pip install --quiet --disable-pip-version-check uv &&
  UV_PYTHON_INSTALL_DIR=.python .python/uv/bin/uv venv --quiet --system-certs --clear --seed --python 3.11 .venv; then
  exit
fi
for conda in micromamba mamba conda; do
  if command -v $conda >/dev/null && $conda create --quiet --yes --prefix "$PWD/.python/conda" --channel conda-forge python=3.11; then
    exec .python/conda/bin/python -m venv .venv
  fi
done
echo "None could be fetched. Install one, and name it: make install PYTHON=python3.13" >&2
exit 1
