"""From frame scores to detections, and the bundle that carries all it takes."""
