"""What the kinds of check are made of: what a rule is given, builds with, and gives back."""
