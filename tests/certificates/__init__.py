"""Certificates of every shape, sound and unsound, for comparing our trust with the API server's."""
