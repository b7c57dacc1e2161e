"""Training with Keras. Only a training job imports these modules, and with them TensorFlow."""
