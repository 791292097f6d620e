"""Terminal tables, plots and pages, all made from result sets."""
