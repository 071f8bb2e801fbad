"""Reads the transcripts that agent hosts keep, and judges the calls in them."""
