tasks:
  t:
    kind: events
    data: {root: tones, corrections: checked}
    folds: {count: 2}
    predict: {root: new}
    systems: [gmm]
    settings:
      all:
        features: {sample_rate: 8000, hop_ms: 20, window_ms: 40}
        decision: {median_seconds: 0.25}
      gmm:
        model: {components: 2, iterations: 5}
