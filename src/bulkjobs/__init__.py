"""Durable bulk jobs on device fleets."""
