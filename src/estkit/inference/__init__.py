"""From model outputs to prediction rows, in batch and live."""
