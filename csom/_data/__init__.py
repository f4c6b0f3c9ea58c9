"""From what the user passes to checked chunks of rows, and the space they are compared in."""
