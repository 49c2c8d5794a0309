"""Trees and the neural network: how each is trained, stored and evaluated."""
