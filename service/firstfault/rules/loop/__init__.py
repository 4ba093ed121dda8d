"""Rules that hold an agent's loop to its promises: each call runs once, as asked, and its result comes back."""
