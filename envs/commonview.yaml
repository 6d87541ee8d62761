# What jobs need under `--sdm conda`. They import commonview from beside the Snakefile.
# Snakemake copies this file, so it repeats the pins in requirements.txt; a test compares them.
channels:
  - conda-forge
dependencies:
  - python=3.14
  - gensim=4.4.0
  - pip
  - pip:
      - anndata==0.14.0
      - faiss-cpu==1.16.1
      - filelock==4.7.0
      - jinja2==3.1.6
      - matplotlib==3.11.2
      - mudata==0.4.2
      - numpy==2.6.0
      - openpyxl==3.1.5
      - pandas==3.1.2
      - plotly==7.3.0
      - pooch==1.9.0
      - psutil==7.2.2
      - pyarrow==27.0.0
      - python-calamine==0.12.0
      - safetensors==0.8.0
      - scikit-learn==1.9.1
      - scipy==1.18.1
      - seaborn==0.13.2
      - tabulate==0.10.0
      - tensorly==0.10.0
      - threadpoolctl==3.8.0
      - torch==2.13.0
      - tqdm==4.70.2
