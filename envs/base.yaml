# For every job but training. The library itself comes from the workflow's own folder.
channels:
  - conda-forge
dependencies:
  - python>=3.11,<3.14
  - h5py>=3.12
  - jinja2>=3.1
  - matplotlib-base>=3.9
  - numpy>=2.1,<2.6
  - pandas>=2.2
  - pydantic>=2.10
  - pyyaml>=6
  - scikit-learn>=1.7
  - scipy>=1.15
  - pip
  - pip:
      - ai-edge-litert>=2.0
      - av>=14
      - chardet>=7.8
      - flatbuffers>=24
      - librosa>=0.11
      - onnx>=1.17
      - onnxruntime>=1.20
      - python-calamine>=0.12
      - python-speech-features>=0.6
      - safetensors>=0.5
      - soundfile>=0.13
      - soxr>=0.5
      - xxhash>=3.5
