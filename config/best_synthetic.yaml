# Undoing each feature's distortion first leaves a linear problem.
studies:
  best_synthetic:
    dataset:
      name: synthetic
      grid: {rho: [0.9, 0.7, 0.5, 0.3]}
    methods:
      normal_scores: {method: cca, scaling: gaussian}
      joint_normal_scores: {method: cca, scaling: joint_gaussian}
    seeds: 50
