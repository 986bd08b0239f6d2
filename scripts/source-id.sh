#!/bin/sh
# Prints the revision of this checkout, with a hash of its uncommitted changes if it has any.
# Outside a git checkout it prints nothing.
set -eu
revision=$(git rev-parse --short=12 HEAD 2>/dev/null) || exit 0
if [ -z "$(git status --porcelain)" ]; then
	echo "$revision"
	exit
fi
changes=$({
	git diff --binary HEAD
	git ls-files --others --exclude-standard | git hash-object --stdin-paths
} | git hash-object --stdin | cut -c 1-12)
echo "$revision+$changes"
