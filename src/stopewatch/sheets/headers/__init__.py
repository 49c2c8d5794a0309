"""Step 3: what each header means by itself."""
