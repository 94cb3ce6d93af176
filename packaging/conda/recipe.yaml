# The library, the program and the Fortran module's source, for rattler-build.
context:
  dpcpp: 2025.3.2

package:
  name: cistern
  version: 2.0.0

source:
  path: ../..

build:
  script:
    - >-
      cmake -B conda-build -G Ninja ${CMAKE_ARGS} -DCMAKE_INSTALL_PREFIX="$PREFIX" -DCMAKE_CXX_COMPILER=icpx
      -DCISTERN_BUILD_TESTS=OFF -DCISTERN_SYCL_LIBRARY="$PREFIX/lib/libsycl.so"
    - cmake --build conda-build
    - cmake --install conda-build

requirements:
  build:
    - dpcpp_linux-64 ==${{ dpcpp }}
    - gxx_linux-64 14.*
    - gfortran_linux-64 14.*
    - cmake
    - ninja
  host:
    - intel-sycl-rt ==${{ dpcpp }}
    - cli11
    - fmt
    - nlohmann_json
    - umf
    - zlib
  run:
    - intel-sycl-rt >=${{ dpcpp }},<2026
    - intel-opencl-rt # a CPU device, so that it runs anywhere
    - mdspan # for <cistern/ndbuffer.hpp>
  ignore_run_exports:
    by_name:
      - fmt # its headers alone are used

tests:
  - script:
      - cistern replay "$PREFIX/share/cistern/traces/llama_decode.csv.gz" --compare --verify

about:
  summary: The device, queue and memory layer for SYCL
  license: Apache-2.0
  license_file: LICENSE
