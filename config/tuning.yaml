# Three strengths each for the Core penalty and its competitors, on draws that no result uses.
# synthetic.yaml and mnist.yaml take the best of each from this study's tuning rows.
studies:
  tuning_synthetic:
    dataset:
      name: synthetic
      grid: {rho: [0.9, 0.3]}
    metrics:
      subspace_distance_smallest: {splits: [tune]}
    methods:
      dccae_core:
        <<: &dense
          <<: &paper {scaling: none, epochs: 2000, batch_size: null, score_every: 2000, early_stopping: false}
          method: dccae
          hidden: [32, 32]
          reconstruction: 4.0e-5
        grid: &core {log_rademacher: [0.3, 3, 30]}
      dccae_l2: {<<: *dense, grid: &l2 {l2: [1.0e-3, 1.0e-2, 1.0e-1]}}
      dccae_dropout: {<<: *dense, grid: &dropout {dropout: [0.05, 0.2, 0.5]}}
      dccae_stopped: {<<: *dense, early_stopping: true, score_every: 10, grid: &stop {smoothing: [1, 5, 20]}}
      idccae_core:
        <<: &channelwise {<<: *paper, method: idccae, reconstruction: 4.0e-8}
        l2: 0
        grid: *core
      idccae_l2: {<<: *channelwise, grid: *l2}
      idccae_dropout: {<<: *channelwise, l2: 0, grid: *dropout}
      idccae_stopped: {<<: *channelwise, l2: 0, early_stopping: true, score_every: 10, grid: *stop}
    seeds: [100, 101, 102, 103]
    figures: []

  tuning_mnist:
    dataset: {name: occluded_mnist, boxes: 2}
    metrics:
      spectral_accuracy: {matching: majority, splits: [tune]}
    methods:
      l2:
        <<: &network
          method: dccae
          n_components: 15
          scaling: center
          hidden: [256, 256]
          epochs: 20
          batch_size: 1000
          learning_rate: 3.0e-3
          schedule: one_cycle
          precision: bfloat16
          stop_on: spectral_accuracy
          score_every: 2
          smoothing: 2
        grid: {l2: [1.0e-5, 1.0e-4, 1.0e-3]}
      # These two start from the best L2 weight.
      core: {<<: *network, l2: 1.0e-5, top_k: 20, grid: {log_rademacher: [0.03, 0.3, 3]}}
      dropout: {<<: *network, l2: 1.0e-5, grid: {input_dropout: [0.1, 0.2, 0.4]}}
    seeds: [100, 101]
    figures: []
