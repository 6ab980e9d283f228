"""The use cases that the API and the workers share."""
