"""What each kind of job does. Each function writes one product."""
