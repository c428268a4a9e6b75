"""The native half of imagekit. Its names may change in any release."""
