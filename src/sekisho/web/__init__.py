"""The confirmation page, the admin console and the review page."""
