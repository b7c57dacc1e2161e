"""From a config to the jobs that make its results, and running them."""
