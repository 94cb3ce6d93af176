#!/usr/bin/env bash
# The program on a machine with NVIDIA's driver. It runs on the stand-in, and on the real one alike.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../scripts/lib.sh"

exits 0 cistern devices
prints '^gpu:0 .* cuda +driver .* device pinned shared virtual'

exits 0 cistern doctor
prints 'through its driver' '^sycl +not used' '^kernels +built' '^ordering +passed' '^virtual memory +passed' \
  '^large allocation +passed' '^copy +passed' '^fill +passed' '^peer copy +(passed|skipped)'
if cistern devices | grep -q Stand-in; then
  prints 'to gpu:1 directly, and back directly; to gpu:2 through the host, and back through the host'
  STAND_IN_BROKEN_PATH=1 exits 1 cistern doctor
  prints '^peer copy +failed .* from gpu:0 to gpu:1, directly, arrived changed; set CISTERN_PEER_ACCESS=off'
  STAND_IN_BROKEN_PATH=1 CISTERN_PEER_ACCESS=off exits 0 cistern doctor --device gpu:1
  prints '^peer copy +passed .* to gpu:0 through the host, and back through the host'
fi
CUDA_DISABLE_PTX_JIT=1 CUDA_CACHE_DISABLE=1 exits 1 cistern doctor # its own kernels are missing too
prints 'will be slow' '^kernels +none' '^copy +passed' '^fill +passed'

write_three_streams streams.csv
exits 0 cistern replay streams.csv --compare --verify --budget 1MiB
prints 'through its driver' '^Cistern ' '^cuMemAlloc ' Verified
CISTERN_BACKING=virtual exits 0 cistern replay streams.csv --verify --passes 2
exits 0 cistern replay streams.csv --busy --compare --passes 2
prints 'kept busy'
exits 0 cistern bench --quick --only first,interfaces,small,files,events,step,paths,sizes,background,strided,fill,batch,sleep,hold,graph
prints 'cuMemcpyAsync' 'with temporaries'

if [[ $SYCL == none ]]; then
  CUDA_VISIBLE_DEVICES='' exits 2 cistern replay streams.csv
  prints 'CUDA_ERROR_NO_DEVICE.*CUDA_VISIBLE_DEVICES'
else
  CUDA_VISIBLE_DEVICES='' ONEAPI_DEVICE_SELECTOR='*:cpu' exits 0 cistern replay streams.csv
  prints 'on the CPU and not on a GPU: .*CUDA_ERROR_NO_DEVICE.*CUDA_VISIBLE_DEVICES'
  CISTERN_DEVICE=cpu exits 0 cistern replay streams.csv
  prints "on the CPU and not on a GPU: CISTERN_DEVICE is 'cpu'"
  exits 0 cistern replay streams.csv --device cpu
  never_prints 'not on a GPU'
fi
