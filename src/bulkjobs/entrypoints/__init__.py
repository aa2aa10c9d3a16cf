"""The command line, the HTTP API, the console and the file formats."""
