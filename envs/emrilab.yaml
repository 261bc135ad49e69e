# For `snakemake --sdm conda`. The package itself is the one that Snakemake was started with.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - corner==2.3.0
      - dynesty==3.2.0
      - emcee==3.1.6
      - h5py==3.16.0
      - jinja2==3.1.6
      - matplotlib==3.11.2
      - numba==0.68.1
      - numpy==2.4.6
      - pandas==3.1.2
      - scipy==1.17.1
      - tqdm==4.70.2
