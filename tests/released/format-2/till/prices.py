def owed(cents, off):
    return cents - cents * off // 100
