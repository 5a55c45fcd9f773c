"""From packets to upright pictures."""
