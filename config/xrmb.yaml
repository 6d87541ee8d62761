# Table 3 of the Rademacher paper, with networks that a workstation can train.
studies:
  xrmb:
    title: XRMB (Table 3 of the Rademacher paper)
    question: Does CoreDCCAE give better acoustic features for classifying phones than DCCAE?
    dataset: {name: xrmb}
    methods:
      raw: {}
      pca: {n_components: 110}
      cca: {n_components: 110}
      dcca: &network
        n_components: 90
        hidden: [512, 512]
        batch_size: 2000
        epochs: 10
        schedule: one_cycle
        learning_rate: 3.0e-3
        l2: 1.0e-6
        smoothing: 1
      dccae: *network
      core_dccae: {<<: *network, top_k: 20}
