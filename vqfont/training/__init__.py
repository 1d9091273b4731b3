"""Training, tuning and evaluation. Needs the `train` extra, except for tuning."""
