"""The close of a month: figures that stay fixed, and a pack that proves them."""
