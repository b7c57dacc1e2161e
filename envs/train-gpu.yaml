# train.yaml for NVIDIA GPUs on Linux. The setting `gpu: true` chooses it.
channels:
  - conda-forge
dependencies:
  - python>=3.11,<3.14
  - pip
  - pip:
      - h5py>=3.12
      - keras>=3.12
      - numpy>=2.1,<2.6
      - onnxruntime>=1.20
      - pydantic>=2.10
      - pyyaml>=6
      - scikit-learn>=1.7
      - scipy>=1.15
      - skl2onnx>=1.18
      - soundfile>=0.13
      - tensorflow[and-cuda]>=2.22
      - tf2onnx>=1.17
      - xxhash>=3.5
