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
  - pip
  - pip: [piqp] # conda-forge has no build of it.
  # For the checks only.
  - ruff
  - mypy
