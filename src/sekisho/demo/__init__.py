"""A made-up company that shows the whole job."""
