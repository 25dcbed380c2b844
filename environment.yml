# From the checkout: conda env create -f environment.yml
name: alhelpers
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.15
  - pip
  - pip:
      - --constraint requirements.lock
      - --editable .[dev]
