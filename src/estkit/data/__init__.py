"""Source resolution, the public corpora, and building datasets in the Hub's directory layout."""
