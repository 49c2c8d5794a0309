"""Will each sample, pour and stope make its target? A forecast, never a release."""
