"""Modulations, pulse shapes and channels, as plain objects that need no GNU Radio."""
