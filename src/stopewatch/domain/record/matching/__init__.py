"""How incoming rows find their sample, their break and their specimen on record."""
