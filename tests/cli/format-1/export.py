with open("out.txt", "wb", 0) as out:
    for _ in range(20):
        out.write(b"record\n")
