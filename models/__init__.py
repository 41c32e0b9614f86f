"""Models to compile: exporters of real ones, and a small GPT-2 that needs no framework."""
