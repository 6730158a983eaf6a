"""What users store: one SQLite file under SPIKEVOX_HOME."""
