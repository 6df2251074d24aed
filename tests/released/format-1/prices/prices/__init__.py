def total(cents, percent):
    """The price after a discount.

    >>> total(200, 50)
    100
    """
    return cents - cents * percent // 100


def label(cents):
    return f"{cents // 100}.{cents % 100:02}"
