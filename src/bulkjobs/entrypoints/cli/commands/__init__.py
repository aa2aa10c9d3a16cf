"""One module for each subject. Each offers `commands`, which `root` loads on demand."""
