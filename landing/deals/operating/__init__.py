"""What operators do about deals, breaks and names."""
