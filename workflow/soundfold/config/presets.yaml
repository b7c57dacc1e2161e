# Layers of settings. A system starts from `systems`; its task's kind, then its preset, then the
# user's config change it. What no layer names keeps the default in its type's class.

systems:
  mlp:
    features: {type: log_mel}
    fit_features: true
    model: {type: mlp}
  gmm:
    features: {type: mfcc}
    fit_features: true
    model: {type: gmm}
  cnn:
    features: {type: log_mel, bands: 64, window_shape: hann, floor: 1.0e-5, background_frames: 500}
    fit_features: true
    model: {type: cnn}
  yamnet:
    features: {type: yamnet}
    model: {type: head}
  whisper:
    features: {type: whisper}
    model: {type: head, scaling: each}
  birdnet:
    features: {type: birdnet}
    model: {type: head}
  perch:
    features: {type: perch}
    model: {type: head}
  auto:
    members: [cnn, yamnet, whisper]
  thesis:
    tune: false
    features: {type: speech_mfcc}
    model:
      type: mlp
      context: 1
      initializer: glorot_uniform
      dropout: 0
      batch_size: 32
      epochs: 10
      validation: 0
    grid:
      features.hop_ms, features.window_ms: [[10, 25], [40, 100], [80, 200]]
      model.hidden: [[3], [5], [8], [13]]

kinds:
  clips:
    systems: [cnn]
    settings:
      gmm:
        decision: {vote: sum}
      cnn:
        model: {validation: 0.1}
        decision: {vote: sum}
      yamnet: &head
        model: {validation: 0.1, regularisation: 10}
        decision: {vote: sum}
      whisper: *head
      birdnet: *head
      perch: *head
      auto:
        decision: {vote: sum}
  tags:
    systems: [cnn]
    settings:
      cnn:
        model: &long_crops {crop_frames: 256, batch_size: 16, learning_rate: 0.01, passes: 120, step_range: [300, 2000]}
        decision: {sum_seconds: 0.25}
      mlp:
        decision: {sum_seconds: 0.5}
      gmm:
        features: {keep_first: false}
        decision: {sum_seconds: 0.5}
      yamnet: &tags_head
        model: {regularisation: 10}
      whisper: *tags_head
      birdnet: *tags_head
      perch: *tags_head
      auto:
        decision: {sum_seconds: 0.25}

  events:
    systems: [cnn]
    settings:
      cnn:
        model: *long_crops
      mlp:
        decision: {threshold: 0.5, median_seconds: 0.54}
      gmm:
        features: {keep_first: false}
        decision: {sum_seconds: 1.0, threshold: 100, min_length: 0.1}
  segments:
    systems: [cnn]
    settings:
      mlp:
        decision: {median_seconds: 0.54}
      gmm:
        decision: {sum_seconds: 1.0}

presets:
  task1:
    kind: clips
    systems: [mlp, gmm, cnn]
  task2:
    kind: events
    systems: [mlp, gmm, cnn]
    scoring: {average: classes}
    settings:
      mlp:
        per_class: true
        model: {seed: 5}
      gmm:
        per_class: true
        decision: {sum_seconds: 0.5, threshold: 200, min_length: 0}
  task3:
    kind: events
    systems: [mlp, gmm, cnn]
    scoring: {headline: segment}
    settings:
      mlp:
        model: {seed: 9}
  tagging:
    kind: tags
    systems: [mlp, gmm, cnn]
    settings:
      mlp: {tune: true}
      gmm: {tune: true}

  singing:
    kind: segments
    data: {labels: any, foreground: singing, background: instrumental}
    systems: [thesis, cnn]
  singer:
    kind: segments
    data: {labels: file, background: instrumental}
    systems: [thesis, cnn]
