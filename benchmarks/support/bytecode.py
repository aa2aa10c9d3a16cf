"""Commands that start as they do after an install, whatever this shell says about bytecode."""


def keep_bytecode(monkeypatch, folder):
    """A command's first run writes it, and so is only a warm-up."""
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(folder))
