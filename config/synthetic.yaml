# The Rademacher paper's synthetic experiments on 20 draws, with its authors' networks.
# The penalties' strengths are the best of tuning.yaml, which uses other draws.
studies:
  table_1:
    title: Synthetic data (Table 1)
    question: Does the Core penalty bring a deep method closer to the true sources, the more so at low ρ?
    published:
      metric: subspace_distance_smallest
      split: train
      values:
        cca: {0.9: 0.342, 0.7: 0.353, 0.5: 0.41, 0.3: 0.579}
        dcca: {0.9: 0.243, 0.7: 0.676, 0.5: 0.749, 0.3: 0.865}
        dccae: {0.9: 0.319, 0.7: 0.443, 0.5: 0.456, 0.3: 0.655}
        core_dccae: {0.9: 0.287, 0.7: 0.321, 0.5: 0.386, 0.3: 0.489}
        idccae: {0.9: 0.009, 0.7: 0.021, 0.5: 0.065, 0.3: 0.311}
        core_idccae: {0.9: 0.012, 0.7: 0.029, 0.5: 0.044, 0.3: 0.251}
    dataset:
      name: synthetic
      grid: {rho: [0.9, 0.7, 0.5, 0.3]}
    methods:
      cca: {ridge: 0}
      dcca: &dense
        <<: &paper {scaling: none, epochs: 2000, batch_size: null, early_stopping: false, score_every: 2000}
        hidden: [32, 32]
      dccae: &dccae {<<: *dense, reconstruction: 4.0e-5}
      core_dccae: &core_dccae {<<: *dccae, log_rademacher: 3}
      idccae: &idccae {<<: *paper, l2: 0, reconstruction: 4.0e-8}
      core_idccae: *idccae
    seeds: 20

  figure_1:
    title: Complexity during training (Fig. 1)
    question: Does the Rademacher bound respond when a network starts to overfit?
    dataset: {name: synthetic, rho: 0.9}
    methods:
      dcca: &tracked {<<: *dense, l2: 0, score_every: 20, track: [subspace_distance_smallest]}
      dccae: {<<: *tracked, reconstruction: 4.0e-5}
    seeds: 20
    figures: [complexity]

  effect_of_k:
    title: The effect of K
    question: Does it matter how many neurons of a layer the Core penalty counts?
    dataset: &hardest {name: synthetic, rho: 0.3}
    methods:
      dccae: *dccae
      core_dccae: {<<: *core_dccae, grid: {top_k: [1, 4, 16]}}
      idccae: *idccae
      core_idccae: {<<: *idccae, grid: {top_k: [1, 4, 16]}}
    seeds: 20

  competitors:
    title: The penalty beside L2, dropout and early stopping
    question: Does the Core penalty add anything to the usual ways against overfitting?
    dataset: *hardest
    methods:
      dccae: *dccae
      core_dccae: *core_dccae
      core_default: {<<: *dccae, method: core_dccae}
      dccae_l2: {<<: *dccae, method: dccae, l2: 0.01}
      dccae_dropout: {<<: *dccae, method: dccae, dropout: 0.2}
      dccae_stopped: {<<: *dccae, method: dccae, early_stopping: true, score_every: 10, smoothing: 1}
      core_dccae_dropout: {<<: *core_dccae, method: core_dccae, dropout: 0.2}
      idccae: *idccae
      core_idccae: *idccae
      idccae_l2: {<<: *idccae, method: idccae, l2: 0.1}
      idccae_dropout: {<<: *idccae, method: idccae, dropout: 0.05}
      idccae_stopped: {<<: *idccae, method: idccae, early_stopping: true, score_every: 10}
      core_idccae_dropout: {<<: *idccae, method: core_idccae, dropout: 0.05}
    seeds: 20
