"""A pane shaped like an agent at work: three status lines redrawn 20 times a second, and under every fourth
redraw a new line of six coloured words."""
import itertools
import os
import random
import time

VERBS = ["open", "parse", "check", "rename", "format", "lint", "stage", "search", "bundle", "trace", "fetch", "apply"]
UP, ERASE, RESET, DIM = "\033[3A\r", "\033[2K", "\033[0m", "\033[2m"


def transcript_line():
    return " ".join("\033[38;5;%dm%s%s" % (random.randrange(20, 221), verb, RESET) for verb in random.choices(VERBS, k=6))


def status_lines(tick):
    spinner = "\033[38;2;215;119;87m%s Working%s" % ("|/-\\"[tick % 4], RESET)
    return ["%s %s(%d tokens)%s" % (spinner, DIM, tick * 7, RESET), DIM + "─" * 40 + RESET, "> "]


os.write(1, b"\n" * 3)
for tick in itertools.count(1):
    lines = ([] if tick % 4 else [transcript_line()]) + status_lines(tick)
    os.write(1, (UP + "".join(ERASE + line + "\r\n" for line in lines)).encode())
    time.sleep(1 / 20)
