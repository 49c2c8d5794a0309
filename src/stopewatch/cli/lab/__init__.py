"""Commands that read files and take results in."""
