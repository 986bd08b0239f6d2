#!/usr/bin/env python3
"""Prints each word with a count of 1."""

import sys

for line in sys.stdin:
    sys.stdout.write("".join([word + "\t1\n" for word in line.split()]))
