"""Hold spans on disk from their arrival to their export, and decide when a trace is over."""
