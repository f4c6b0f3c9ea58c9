"""Starts, schedules, neighbourhoods, and the drivers that train a codebook."""
