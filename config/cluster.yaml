# The Rademacher paper with its authors' networks and ranges. This is weeks of GPU time.
# Their reconstruction weights are converted to eq. 5, which averages over samples.
studies:
  synthetic:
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
        <<: &paper {scaling: none, epochs: 2000, batch_size: null, early_stopping: false, score_every: 100}
        hidden: [32, 32]
      dccae: &dense_ae {<<: *dense, reconstruction: 4.0e-5}
      core_dccae: {<<: *dense_ae, grid: &product {rademacher: [1.0e-4, 1.0e-2, 1]}}
      idccae: &channelwise {<<: *paper, l2: 0, reconstruction: 4.0e-8}
      core_idccae: {<<: *channelwise, grid: *product}
    select: {metric: correlation}
    seeds: 20

  mnist:
    title: Occluded MNIST (Table 2)
    question: With occluded images, does CoreDCCAE cluster the digits better than DCCAE?
    published:
      metric: spectral_accuracy
      values:
        raw: {0: 0.702, 1: 0.503, 2: 0.345}
        pca: {0: 0.707, 1: 0.514, 2: 0.381}
        cca: {0: 0.848, 1: 0.712, 2: 0.660}
        dcca: {0: 0.956, 1: 0.869, 2: 0.767}
        dccae: {0: 0.967, 1: 0.870, 2: 0.770}
        core_dccae: {0: 0.966, 1: 0.887, 2: 0.811}
    dataset:
      name: occluded_mnist
      grid: {boxes: [0, 1, 2]}
    metrics:
      spectral_accuracy: {matching: majority}
    methods:
      raw: {scaling: none}
      pca: {scaling: center, grid: {n_components: [10, 15, 30, 50]}}
      cca: {scaling: center, grid: {n_components: [10, 15], ridge: [0.01, 0.1, 1]}}
      dcca:
        <<: &images
          n_components: 15
          scaling: none
          hidden: [1536, 1536, 1536]
          activation: sigmoid
          epochs: 30000
          batch_size: null
          stop_on: spectral_accuracy
          score_every: 50
          patience: 100
        grid: &l2 {l2: [1.0e-7, 1.0e-5, 1.0e-3]}
      dccae:
        <<: *images
        grid: &l2_and_reconstruction {<<: *l2, reconstruction: [3.0e-8, 3.0e-6, 3.0e-4]}
      core_dccae:
        <<: *images
        grid: {<<: *l2_and_reconstruction, top_k: [1, 10, 30], log_rademacher: [0.03, 0.3]}
    select: {parameters: [n_components, ridge, l2, reconstruction, top_k, log_rademacher]}
    seeds: 5

  xrmb:
    title: XRMB (Table 3)
    question: Does CoreDCCAE give better acoustic features for classifying phones than DCCAE?
    dataset: {name: xrmb}
    methods:
      raw: {}
      pca: {n_components: 110}
      cca: {n_components: 110}
      dcca: &speech
        n_components: 90
        hidden: [1536, 1536, 1536]
        activation: sigmoid
        batch_size: 10000
        epochs: 250
        l2: 1.0e-6
        early_stopping: false
      dccae: &speech_ae {<<: *speech, reconstruction: 3.0e-5}
      core_dccae: {<<: *speech_ae, top_k: 20, grid: {log_rademacher: [0.03, 0.3]}}
    select: {metric: svm_accuracy}
