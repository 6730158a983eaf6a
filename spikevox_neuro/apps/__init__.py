"""The applications: speech scoring, therapy, the spoken calculator and voice screening."""
