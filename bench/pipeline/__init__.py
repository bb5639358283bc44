"""A plan, and one stage for each arrow of the flow. Keys and the cache are used here."""
