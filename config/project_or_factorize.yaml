# "Project or Factorize?" on its four datasets, with ten runs each.
studies:
  mfeat: &study
    title: UCI multiple features (Figs. 1, 4 and 5)
    question: Do MCCA and PARAFAC2 learn different subspaces, and does each cluster better with the other's help?
    dataset: {name: mfeat}
    methods:
      raw: {}
      mcca: &sizes {grid: {n_components: [2, 4, 7, 10]}}
      parafac2: *sizes
      augmented_mcca: &augmented {grid: {n_components: [2, 4, 7, 10], aux_components: [4, 7, 10]}}
      augmented_parafac2: *augmented
    select: {parameters: [aux_components], by: [reported, other_seeds]}
    seeds: 10
    figures: [subspaces, augmentation, embeddings]

  cora:
    <<: *study
    title: Cora (Figs. 2 and 3)
    dataset: {name: cora}

  salinas_a:
    <<: *study
    title: Salinas-A (Figs. 8 and 9)
    dataset: {name: salinas_a}

  rail:
    <<: *study
    title: Rail crossing accidents (Figs. 6 and 7)
    # For a copy of your own, add `file: accidents.csv`; for a small one, lower `per_class` too.
    dataset: {name: rail}
    methods:
      raw: {}
      mcca: &few {grid: {n_components: [1, 2, 3, 4]}}
      parafac2: *few
      augmented_mcca: &few_augmented {grid: {n_components: [1, 2, 3, 4], aux_components: [2, 3, 4]}}
      augmented_parafac2: *few_augmented
