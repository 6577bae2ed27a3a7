# ./dev installs these in stages, so that a first run does not wait for what it does not use.
name: tandem
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cxx-compiler=2.0.0
  - gxx=15.3
  - cmake=4.4
  - ninja=1.13
  - eigen=5.0.1
  - nlohmann_json=3.12.0
  - cli11=2.7.2
  - spdlog=1.17.0
  - catch2=3.16.0
  - libtorch=2.14.1=cpu*  # stage: torch
  - mpich=5.0.2  # stage: mpi
  - libmujoco=3.12.0  # stage: all
  - pkg-config=0.29.2  # stage: all
  - clang-tools=22.1.0  # stage: lint
  - clang-22=22.1.5  # stage: lint
