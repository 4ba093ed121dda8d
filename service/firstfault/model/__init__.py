"""What checks give and reports hold, and how values are hidden in them."""
