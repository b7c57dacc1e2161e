# train.yaml for NVIDIA GPUs on Linux. The setting `gpu: true` chooses it.
channels:
  - conda-forge
dependencies:
  - python>=3.14,<3.15
  - pip
  - pip:
      - h5py>=3.15
      - keras>=3.16
      - numpy>=2.5,<2.6
      - onnxruntime>=1.32
      - pydantic>=2.14
      - pyyaml>=6.0
      - scikit-learn>=1.9,<1.10
      - scipy>=1.18
      - skl2onnx>=1.20
      - soundfile>=0.14
      - tensorflow[and-cuda]>=2.22
      - tf2onnx>=1.18
      - xxhash>=4.1
