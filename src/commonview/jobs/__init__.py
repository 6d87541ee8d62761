"""What the workflow's rules run, one module per stage."""
