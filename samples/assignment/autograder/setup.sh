#!/usr/bin/env bash
# Gradescope runs this once, as root on Ubuntu, to build the grader's image.
set -euo pipefail

# nvcc and the runtime from NVIDIA's repository. No driver is needed.
release=$(sed -n 's/^VERSION_ID="\(.*\)\.\(.*\)"/\1\2/p' /etc/os-release)
apt-get update
apt-get install -y curl g++ jq
curl -fsSL -o /tmp/cuda-keyring.deb \
  "https://developer.download.nvidia.com/compute/cuda/repos/ubuntu$release/x86_64/cuda-keyring_1.1-1_all.deb"
dpkg -i /tmp/cuda-keyring.deb
apt-get update
apt-get install -y cuda-nvcc-12-8 cuda-cudart-dev-12-8

mkdir -p /opt/cudacheck
tar -xzf "$(dirname "$0")"/cudacheck-*.tar.gz -C /opt/cudacheck --strip-components=1
PATH=$PATH:/usr/local/cuda/bin /opt/cudacheck/bin/cudacheck doctor
