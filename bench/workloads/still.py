"""A pane whose agent has finished: so many coloured lines, a last line to know it by, and then silence."""
import signal
import sys

count, last_line = int(sys.argv[1]), sys.argv[2]
LINE = "\033[2m%5d\033[0m \033[38;5;%dmopen parse check\033[0m rename format lint stage\n"
print("".join(LINE % (number, 20 + number % 200) for number in range(count)) + last_line, flush=True)
signal.pause()
