"""Correcting spelling in context."""
