"""The fault run: the real `firstfault serve`, on loopback, under kills, outages, bulk and bad input.

Each part raises AssertionError if a promise is broken, and otherwise returns its figures. The tests run short forms.
"""
