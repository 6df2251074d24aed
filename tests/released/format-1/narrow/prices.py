def total(cents, percent_off):
    return cents - cents * percent_off // 100


def tax(cents):
    return cents // 5
