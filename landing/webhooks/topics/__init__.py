"""One module for each kind of news. Its `queue` puts what an endpoint has not heard into the outbox.

Any number of processes may call that at once, and it returns whether more may be waiting.
"""
