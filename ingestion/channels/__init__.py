"""The ways in. Each yields raw records to the pipeline, and acknowledges them once they are committed."""
