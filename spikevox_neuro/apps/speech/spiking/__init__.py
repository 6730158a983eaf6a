"""The spiking front end: a filter bank, and an acoustic model on any backend."""
