"""The service's HTTP server with its API and explorer, and the report of a replay."""
