name: csbo-peers
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - jax
  - jaxlib=*=cpu*
  # For the checks only.
  - ruff
  - mypy
