"""The Python half of the scripts: it drives the `ingot` command from outside, as a user would."""
