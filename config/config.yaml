# The default studies. They need no download. config/README.md explains every key.
studies:
  synthetic:
    title: Synthetic data (Table 1 of the Rademacher paper)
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
        <<: &paper {scaling: none, epochs: 2000, batch_size: null, early_stopping: false, score_every: 100}
        hidden: [32, 32]
      dccae: &dense_ae {<<: *dense, reconstruction: 4.0e-5}
      core_dccae: *dense_ae
      idccae: &channelwise {<<: *paper, l2: 0, reconstruction: 4.0e-8}
      core_idccae: *channelwise
    seeds: 5

  complexity:
    title: Complexity during training (Fig. 1 of the Rademacher paper)
    question: Does the Rademacher bound respond when a network starts to overfit?
    dataset: {name: synthetic, rho: 0.5}
    methods:
      dcca: &tracked {<<: *dense, l2: 0, score_every: 5, track: [subspace_distance_smallest]}
      dccae: {<<: *tracked, reconstruction: 4.0e-5}
    seeds: 1
    figures: [complexity, training]

  top_k:
    title: The effect of K
    question: Does it matter how many neurons of a layer the Core penalty counts?
    dataset: {name: synthetic, rho: 0.5}
    methods:
      dccae: *dense_ae
      core_dccae: {<<: *dense_ae, grid: {top_k: [1, 4, 16]}}
    seeds: 5

  digits:
    title: Occluded 8 × 8 digits
    question: On a small stand-in for the paper's MNIST, does CoreDCCAE cluster occluded digits better than DCCAE?
    dataset:
      name: occluded_digits
      grid: {boxes: [0, 1, 2]}
    methods:
      raw: &pixels {scaling: center}
      pca: *pixels
      cca: {<<: *pixels, ridge: 0.1}
      dcca: &images {<<: *pixels, batch_size: 250, epochs: 200, input_dropout: 0.2}
      dccae: *images
      core_dccae: {<<: *images, top_k: 20}
    seeds: 3

  indian_pines:
    title: Project or factorize? Indian Pines
    question: Do MCCA and PARAFAC2 learn different subspaces, and does each cluster better with the other's help?
    dataset: {name: indian_pines}
    methods:
      raw: {}
      mcca: &sizes {grid: {n_components: [3, 6, 10]}}
      parafac2: *sizes
      augmented_mcca: &augmented {grid: {n_components: [3, 6, 10], aux_components: [3, 6, 10]}}
      augmented_parafac2: *augmented
    select: {parameters: [aux_components], by: [reported, other_seeds]}
    seeds: 5
    figures: [subspaces, augmentation, embeddings]
