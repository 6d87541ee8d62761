# The settings were chosen on seeds from 100 up.
studies:
  best_mfeat:
    dataset: {name: mfeat}
    methods:
      raw: {}
      best:
        method: augmented_parafac2
        n_components: 20
        aux_components: 12
        aux_weight: 2
        n_init: 1
        tol: 1.0e-5
        manifold_components: 7
        n_neighbors: 6
        unit_length: true
