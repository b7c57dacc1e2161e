# For every job but training. The library itself comes from the workflow's own folder.
# conda-forge can lag behind the releases that it needs, so pip brings them.
channels:
  - conda-forge
dependencies:
  - python>=3.14,<3.15
  - pip
  - pip:
      - ai-edge-litert>=2.5
      - av>=19.2
      - chardet>=7.9
      - flatbuffers>=26.12
      - guano>=1.0.16
      - h5py>=3.15
      - jinja2>=3.1
      - librosa>=1.1
      - matplotlib>=3.11
      - numpy>=2.5,<2.6
      - onnx>=1.24
      - onnxruntime>=1.32
      - pandas>=3.1
      - pydantic>=2.14
      - pypng>=0.20220715
      - python-calamine>=0.12
      - python-speech-features>=0.6
      - pyyaml>=6.0
      - safetensors>=0.8
      - scikit-learn>=1.9,<1.10
      - scipy>=1.18
      - soundfile>=0.14
      - soxr>=1.2
      - tzdata>=2026.6
      - xxhash>=4.1
