"""Retraining, choosing the champion, predicting with it, and the study."""
