"""Teaching material: lessons, their charts, and worksheets of random problems."""
