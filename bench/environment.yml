name: csbo-peers
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - jax
  - jaxlib=*=cpu*
  - scipy
  - pandas
  - piqp
  # For the checks only.
  - ruff
  - mypy
