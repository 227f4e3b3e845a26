"""From ledgers to figures. Every rerun happens here, and what comes back is plain data."""
