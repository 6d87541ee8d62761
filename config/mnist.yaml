# Table 2 of the Rademacher paper, with networks that two cores can train. cluster.yaml has the
# authors'. The networks' L2 weight, Core strength and dropout rate are the best of tuning.yaml.
studies:
  mnist:
    title: Occluded MNIST (Table 2 of the Rademacher paper)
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
