def endless(kind):
    if kind == "greedy":
        yield {"length": len(bytearray(2 << 30))}
        return
    while True:
        pass
