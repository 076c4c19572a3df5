"""Certificates of every shape, valid and faulty, for comparing our trust with the API server's."""
