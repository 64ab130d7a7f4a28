"""The way of a message: proxy, milter, relay, holds and notices."""
