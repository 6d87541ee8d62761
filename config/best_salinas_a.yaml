# The settings were chosen on seeds from 100 up.
studies:
  best_salinas_a:
    dataset: {name: salinas_a}
    methods:
      raw: {}
      best: {method: parafac2, n_components: 20, manifold_components: 7, n_neighbors: 15, unit_length: true}
