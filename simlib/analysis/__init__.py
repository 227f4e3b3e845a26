"""This package turns runs into figures and verdicts. Every rerun happens here, and what comes back is plain data."""
