"""Finds and opens what the user names: files, folders, archives and objects in memory."""
