"""Magicka: a rune engine, its reference, and gates that reject any simple universe."""
