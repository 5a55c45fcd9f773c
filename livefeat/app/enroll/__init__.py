"""Enrollment: a few good, varied crops of one person."""
