#!/usr/bin/env python3
"""Adds up the counts of each word. It serves as a combiner too."""

import sys

word, total = None, 0
for line in sys.stdin:
    key, _, count = line.partition("\t")
    if key != word:
        if word is not None:
            sys.stdout.write(f"{word}\t{total}\n")
        word, total = key, 0
    total += int(count)
if word is not None:
    sys.stdout.write(f"{word}\t{total}\n")
