"""scripts/gpu-check: checks and times generated code in the few minutes for which a GPU is at hand."""
