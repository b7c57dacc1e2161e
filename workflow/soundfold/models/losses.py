"""Loss and accuracy over frames, leaving out whatever was not reviewed."""

from soundfold.models.backend import tf


def frame_totals(logits: tf.Tensor, targets: tf.Tensor, exclusive: bool) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Summed cross-entropy, right answers, and their number. Targets below 0 are unknown."""
    targets = tf.cast(targets[..., -logits.shape[-1] :], tf.float32)
    known, truth = tf.cast(targets >= 0, tf.float32), tf.maximum(targets, 0.0)
    if exclusive and logits.shape[-1] > 1:
        known = known[..., 0]
        loss = -tf.reduce_sum(truth * tf.nn.log_softmax(logits), axis=-1)
        right = tf.argmax(logits, axis=-1) == tf.argmax(truth, axis=-1)
    else:
        loss = tf.nn.sigmoid_cross_entropy_with_logits(truth, logits)
        right = (logits > 0) == (truth > 0.5)
    return tf.reduce_sum(loss * known), tf.reduce_sum(tf.cast(right, tf.float32) * known), tf.reduce_sum(known)
