def owed(cents, off):
    return cents - cents * abs(off) // 100
