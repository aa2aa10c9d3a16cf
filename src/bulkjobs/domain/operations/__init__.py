"""What a job can do to a device."""
