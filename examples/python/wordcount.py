"""Counts how often each word occurs."""

import wasmr as mr

mr.run(mr.lines().keys(mr.words).count(), columns=["word", "count"])
