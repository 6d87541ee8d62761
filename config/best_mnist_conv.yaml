# The settings were chosen on seeds 0 to 4 and 100. No label is used, not even to stop.
# Ten digits give nine components. A tenth is noise, along which spectral clustering can split a digit.
studies:
  best_mnist_conv:
    dataset:
      name: occluded_mnist
      grid: {boxes: [0, 1, 2]}
    metrics:
      spectral_accuracy: {matching: majority, splits: [test]}
    methods:
      convolutional:
        method: dcca
        image_shape: [28, 28]
        filters: [32, 32, 64, 64, 128]
        shift: 2
        objective: matched
        n_components: 9
        scaling: center
        epochs: 8
        batch_size: 250
        learning_rate: 3.0e-3
        schedule: one_cycle
        early_stopping: false
        score_every: 8
        unit_length: true
        precision: bfloat16
    seeds: [5, 6, 7, 8, 9]
    figures: [scores, embeddings]
