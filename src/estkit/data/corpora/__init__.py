"""The corpora that load by name: a registry, and one parser module per corpus."""
