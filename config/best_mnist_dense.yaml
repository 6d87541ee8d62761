# The settings were chosen on seed 100's tuning rows. No label is used, not even to stop.
studies:
  best_mnist_dense:
    dataset:
      name: occluded_mnist
      grid: {boxes: [0, 1, 2]}
    metrics:
      spectral_accuracy: {matching: majority, splits: [test]}
    methods:
      core_dccae:
        n_components: 9
        objective: matched
        scaling: center
        hidden: [512, 512]
        epochs: 30
        batch_size: 500
        learning_rate: 3.0e-3
        schedule: one_cycle
        input_dropout: 0.2
        log_rademacher: 0.03
        top_k: 30
        early_stopping: false
        score_every: 30
        unit_length: true
        precision: bfloat16
    seeds: 5
    figures: [scores, embeddings]
