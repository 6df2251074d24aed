carrier: python
entry: slug:solve   # solve(given) in body/slug.py; what it returns is `out`
