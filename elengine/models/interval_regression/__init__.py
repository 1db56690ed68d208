"""Cox and proportional-odds regression of interval-censored times (Finkelstein 1986)."""
