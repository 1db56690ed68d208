"""Deletion of sets of units by refitting, which several kinds share."""
