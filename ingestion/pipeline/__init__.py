"""The one path that every record takes: normalize, validate, revise, accept.

`prepare` runs the first two and `revise` is the third; none of them touches the database. `accept` is the
transaction.
"""
