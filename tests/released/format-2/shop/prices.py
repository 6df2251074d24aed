def total(cents, off):
    return cents - cents * off // 100
