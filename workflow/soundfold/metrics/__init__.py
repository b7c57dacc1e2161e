"""Scores for detections: count first, divide last."""
