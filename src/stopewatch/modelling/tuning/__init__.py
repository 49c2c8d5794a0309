"""Choosing inputs by RFE, and hyperparameters by GWO, WOA and other searches."""
