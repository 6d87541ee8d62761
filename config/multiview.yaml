# The field's benchmark: eleven datasets, each clustered on all rows by k-means, with as many
# components and clusters as it has classes. No method sees a label, or has a setting for one set.
#
#     pip install ".[zoo]"
#     snakemake --cores all --configfile config/multiview.yaml
#
# CCA takes only two views and IDCCAE 5,000 features, which rules them out.
studies:
  multiview:
    title: Clustering eleven multiview benchmarks
    question: Which method clusters best with one setting for all data?
    dataset:
      name: multiview
      grid:
        set:
          - 100Leaves
          - 3Sources
          - BBCSport
          - Handwritten
          - Movies
          - MSRC-v5
          - Prokaryotic
          - ProteinFold
          - Reuters-1200
          - WebKB
          - Wikipedia-test
    methods:
      raw: {}
      pca: {}
      best_view: {}
      spectral: {}
      mcca: {}
      sparse_cca: {}
      gfa: {}
      parafac2: {}
      augmented_mcca: {}
      augmented_parafac2: {}
      graph_fusion: {}
      dcca: {}
      core_dcca: {}
      dccae: {}
      core_dccae: {}
      zoo_gcca: {method: "cca_zoo.linear:GCCA", shrinkage: 0.9}
      zoo_kgcca: {method: "zoo.py:KGCCA", kernel: rbf}
      zoo_manifold: {method: "zoo.py:ManifoldCCA"}
    seeds: 1   # the networks take most of the time; more seeds give intervals
