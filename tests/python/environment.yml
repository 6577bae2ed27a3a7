# The tools that the bridges are tested against. They have a folder of their own, because PyTorch
# brings another LibTorch.
name: tandem-python
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - gymnasium=1.2.3
  - tensorboard=2.20.0
  - onnx=1.21.0
  - onnxruntime=1.24.2=*cpu*
  - safetensors=0.8.0
  - pillow=12
  - pytest=9
  - ruff=0.16.9
  - mypy=1.20.0
  - doxygen=1.18.0
  - stable-baselines3=2.7.1  # stage: peers
  - pytorch=2.10.0=cpu*  # stage: peers
  - mujoco-python=3.12.0  # stage: mujoco
  - imageio=2.38  # stage: mujoco
  - scipy=1  # stage: peers
  - emscripten=4.0.9  # stage: web
