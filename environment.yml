# The toolchain and libraries that build ingot; scripts/test and scripts/demo install it for you.
name: ingot
channels:
  - conda-forge
  - nodefaults
dependencies:
  - ccache=4.14
  - clang-tools=22.1.0
  - cmake=4.4.4
  - fmt=12.2.0
  - gflags=2.3.1
  - gtest=1.18.0
  - gxx_linux-64=14.4.0
  - libonnx=1.22.0
  - libprotobuf=7.35.1
  - mold=2.40.4
  - ninja=1.13.2
  - nlohmann_json=3.12.0
