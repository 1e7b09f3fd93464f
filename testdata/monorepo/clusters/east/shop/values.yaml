# Nothing differs from the base.
