"""The operator's console: see what is wrong, mend it, and follow a trade, in the admin and over the API."""
