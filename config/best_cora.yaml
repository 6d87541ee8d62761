# The settings were chosen on seeds from 100 up.
studies:
  best_cora:
    dataset: {name: cora}
    metrics:
      kmeans_accuracy: {views: [shared, deepwalk_32]}
    methods:
      raw: {}
      best: {method: pca, n_components: 7, manifold_components: 7, n_neighbors: 30, unit_length: true}
