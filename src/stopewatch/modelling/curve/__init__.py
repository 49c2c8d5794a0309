"""The strength curve: Gaussian processes over mix and age."""
