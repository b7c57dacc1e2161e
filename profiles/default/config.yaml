# Snakemake reads this by itself. It makes runs quieter and quicker to resume; results do not depend on it.
rerun-triggers: mtime
rerun-incomplete: true
scheduler: greedy
quiet: [reason, host]
