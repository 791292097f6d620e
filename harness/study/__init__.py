"""Rahman, Sünderhauf and Dayoub's study, on any two sources."""
