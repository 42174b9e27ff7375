"""What the models of word counts share, whether a sampler or a network fits them."""
