"""The pages of deals: the list, one deal, the breaks, the decisions and the report."""
