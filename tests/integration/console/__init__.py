"""A package, so that its tests can share a browser that other tests never meet."""
