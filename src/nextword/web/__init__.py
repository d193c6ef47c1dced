"""The playground and its HTTP API."""
