"""Text processing: normalization, redaction and date parsing."""
