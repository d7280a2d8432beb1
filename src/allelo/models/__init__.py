"""Models of where good points lie, and the selection and replacement that feed them."""
