"""Muon (Jordan and others, 2024), which gets further than Adam in the few steps that a CPU affords."""

from collections.abc import Sequence

from soundfold.models.networks.backend import keras, tf

MOMENTUM = 0.9
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
ITERATIONS = 4


class Muon:
    """For the kernels of hidden layers. Keras's own leaves out convolutions."""

    def __init__(self, kernels: Sequence[keras.Variable], weight_decay: float) -> None:
        self.kernels, self.weight_decay = kernels, weight_decay
        self.momenta = [tf.Variable(tf.zeros(kernel.shape)) for kernel in kernels]

    def apply(self, gradients: Sequence[tf.Tensor], rate: tf.Tensor) -> None:
        """Take one step, with each kernel's update made orthogonal."""
        for kernel, momentum, gradient in zip(self.kernels, self.momenta, gradients, strict=True):
            ahead = gradient + MOMENTUM * momentum.assign(MOMENTUM * momentum + gradient)
            matrix = tf.reshape(ahead, (-1, kernel.shape[-1]))
            # Scaled to the size of an Adam step, so that one learning rate serves both.
            update = 0.2 * max(matrix.shape) ** 0.5 * tf.reshape(_orthogonalised(matrix), kernel.shape)
            kernel.assign_sub(rate * (update + self.weight_decay * kernel))


def _orthogonalised(matrix: tf.Tensor) -> tf.Tensor:
    """With all its singular values moved close to 1."""
    linear, cubic, quintic = NEWTON_SCHULZ
    matrix /= tf.norm(matrix) + 1e-12
    for _ in range(ITERATIONS):
        gram = tf.matmul(matrix, matrix, transpose_a=True)
        matrix = linear * matrix + matrix @ (cubic * gram + quintic * gram @ gram)
    return matrix
