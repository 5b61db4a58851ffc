"""Graph comparison and sortability."""
