"""What the toolchain does with a model, one step to a file."""
