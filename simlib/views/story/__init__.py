"""One intent's story: its steps, their words, the sequence diagram, and the player that moves through them."""
