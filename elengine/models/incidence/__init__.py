"""The cumulative incidence of one cause under competing risks, and Gray's test."""
