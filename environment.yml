# The toolchain that ./dev installs when no SYCL compiler is at hand.
# The library itself needs only the compiler and fmt's headers; the rest serves the program, the tests and the docs.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - dpcpp_linux-64=2025.3.2 # also brings an OpenCL CPU device and UMF
  - gxx_linux-64=14.3.0 # the standard library under DPC++, and the sanitizer builds
  - gfortran_linux-64=14.3.0
  - cmake=4.4.4
  - ninja=1.13.2
  - pkg-config=0.29.2
  - fmt=12.1.0
  - zlib=1.3.2
  - cli11=2.7.2
  - nlohmann_json=3.12.0
  - gtest=1.18.0
  - sundials=7.9.0
  - eigen=5.0.1
  - mpich=5.0.0
  - cuda-cudart-dev_linux-64=13.2.75 # CUDA's headers, against which the stand-in driver is built
  - cuda-crt-dev_linux-64=13.2.78
  - cccl=3.2.0
  - python=3.12
  - pip=26.2.1
  - nanobind=2.12.0
  - scikit-build-core=1.1.1
  - numpy=2.5.4
  - ml_dtypes=0.5.4 # bfloat16, for the tests
  - pytorch-cpu=2.13.0
  - pytest=9.1.1
  - ruff=0.16.9
  - mypy=1.20.0
  - clang-tools=22.1.0 # from 22, clang-tidy skips the SYCL headers, which halves its time
  - clang-22=22.1.0 # its built-in headers
  - libclang13=22.1.0 # or a second LLVM comes with them
  - doxygen=1.18.0
  - shellcheck=0.11.0
  - biome=2.4.10
  - typescript=5.9.3
