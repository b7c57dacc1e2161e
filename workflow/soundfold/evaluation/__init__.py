"""From held-out predictions to result tables and the report."""
