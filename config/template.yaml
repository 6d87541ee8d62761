# Run this with `commonview run`, then open results/report.html.
# It works as it is, on the example files in data/. Point it at your own, and see with
# `commonview check` how they are read.
studies:
  my_study:
    dataset:
      name: tables
      # Two or more tables of the same samples: CSV or TSV (gzipped or not), xlsx, Parquet,
      # npy, npz, mat, h5ad or h5mu. Paths are relative to this folder.
      views:
        genes: data/genes.csv
        lipids: data/lipids.csv
        # A file can carry options:
        # proteins: {file: data/proteins.xlsx, sheet: Sheet1, features_in_rows: true, drop: [notes]}
      # The column by which rows are matched. Without it, the values must show which it is.
      id: sample
      # Optional classes. They colour the plots and score the embeddings, and train none.
      labels: {file: data/samples.csv, column: diet}
      # Optional. Samples of one patient, speaker or litter then stay in one split.
      # groups: {file: data/samples.csv, column: litter}
      # Optional. Batches, ages and the like, whose effects are removed from every view.
      # covariates: {file: data/samples.csv, columns: [batch, age]}

    # Each method takes the parameters of its Python class. `grid` tries several values, and the
    # best is chosen on tuning rows. Without n_components, up to five are fitted.
    methods:
      raw: {}
      pca: {}
      mcca: {}   # CCA, for any number of views; try {grid: {ridge: [auto, 1, 100]}}
      sparse_cca: {}   # for a link among a few of many features
      gfa: {}   # factors of all views, of some or of one, as in MOFA
      # core_dccae: {}   # a neural network, for a link that is not linear

    # Five seeds are the five folds of one cross-validation.
    seeds: 5
