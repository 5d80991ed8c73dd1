name: csbo-features
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pytorch-cpu
  - torchvision
  - timm
  - pillow
  - tqdm
  - numpy
  # For the checks only.
  - pytest
  - ruff
  - mypy
  - types-tqdm
