"""The rules for commands that go through an MDM server, whose outcome can be unknown."""
