"""Commands about verdicts, monitoring and the model."""
