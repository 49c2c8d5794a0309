"""What each page shows, read in one visit to the warehouse so that its parts agree."""
