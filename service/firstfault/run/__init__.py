"""One trace as an agent run: its steps, their order, and what passed between them."""
