# Table 2 of the Rademacher paper, with networks that two cores can train. cluster.yaml has the
# authors'. The networks' L2 weight, Core strength and dropout rate are the best of tuning.yaml.
studies:
  mnist:
    title: Occluded MNIST (Table 2 of the Rademacher paper)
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
      pca: {scaling: center, n_components: 30}
      cca: {scaling: center, n_components: 10, grid: {ridge: [0.01, 0.1]}}
      dcca: &network
        n_components: 15
        scaling: center
        hidden: [256, 256]
        epochs: 20
        batch_size: 1000
        learning_rate: 3.0e-3
        schedule: one_cycle
        precision: bfloat16
        l2: 1.0e-5
        stop_on: spectral_accuracy
        score_every: 2
        smoothing: 2
      dccae: *network
      core_dccae: &core {<<: *network, log_rademacher: 3, top_k: 20}
    select: {by: [tune]}
    seeds: 5

  mnist_competitors:
    title: The penalty beside early stopping and dropout, with two boxes
    question: Does the Core penalty add anything to the usual ways against overfitting?
    dataset: {name: occluded_mnist, boxes: 2}
    metrics:
      spectral_accuracy: {matching: majority}
      correlation: {splits: [train, test]}
    methods:
      unstopped: {<<: [&to_the_end {early_stopping: false, score_every: 20}, *network], method: dccae}
      core_unstopped: {<<: [*to_the_end, *core], method: core_dccae}
      dccae: *network
      core_dccae: *core
      core_default: {<<: *network, method: core_dccae}
      dropout: {<<: *network, method: dccae, input_dropout: 0.2}
      core_dropout: {<<: *core, method: core_dccae, input_dropout: 0.2}
    seeds: 5
    figures: [scores]
