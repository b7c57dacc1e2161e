# Snakemake reads this by itself. Digests in the paths decide what is out of date, so its other triggers are off.
rerun-triggers: mtime
rerun-incomplete: true
scheduler: greedy
quiet: [reason, host]
