# Table 2 of the Rademacher paper, with networks that two cores can train. cluster.yaml has the
# authors'. The networks' L2 weight and Core strength are the best of tuning.yaml.
studies:
  mnist:
    title: Occluded MNIST (Table 2 of the Rademacher paper)
    dataset: &images
      name: occluded_mnist
      grid: {boxes: [0, 1, 2]}
    metrics: &metrics
      spectral_accuracy: {matching: majority}
    methods:
      raw: {scaling: none}
      pca: {scaling: center, n_components: 30}
      cca: {scaling: center, n_components: 10, grid: {ridge: [0.01, 0.1]}}
      dcca: &network
        n_components: 15
        scaling: center
        hidden: [256, 256]
        epochs: 12
        batch_size: 500
        learning_rate: 3.0e-3
        schedule: one_cycle
        precision: bfloat16
        l2: 1.0e-5
        stop_on: spectral_accuracy
        score_every: 3
        smoothing: 2
      dccae: *network
      core_dccae: &core {<<: *network, log_rademacher: 3, top_k: 20}
    select: {by: [tune]}
    seeds: 1

  mnist_core:
    title: Does the penalty help on occluded MNIST?
    dataset: *images
    metrics: *metrics
    methods: {dccae: *network, core_dccae: *core}
    seeds: 5
    figures: [scores]
