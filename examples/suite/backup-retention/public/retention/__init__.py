"""Decides which backups to keep."""
