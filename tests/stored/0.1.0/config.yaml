tasks:
  t:
    data:
      root: tones
    kind: events
    settings:
      all:
        features:
          sample_rate: 8000
      cnn:
        model:
          batch_size: 8
          crop_frames: 64
          learning_rate: 0.01
          steps: 200
          width: 2
      gmm:
        model:
          components: 2
          iterations: 5
      mlp:
        model:
          batch_size: 32
          epochs: 12
          hidden:
          - 8
      thesis:
        model:
          epochs: 60
    systems:
    - mlp
    - gmm
    - cnn
    - thesis_40_100_13
