"""Echoes each key as the next of 32 Cyrillic letters. No other pane prints those, so finding one in a multiplexer's
output tells when that key's echo left it."""
import itertools
import os
import tty

letters = itertools.cycle(map(chr, range(ord("а"), ord("я") + 1)))
tty.setraw(0)
os.write(1, b"READY\r\n")
while os.read(0, 1):
    os.write(1, ("\r" + next(letters)).encode())
