"""Scenarios, likelihood labels, and the store that holds labelled frames on disk."""
