package output

import (
	"errors"
	"os"
)

func startWriteback(*os.File) {}

func setDirect(*os.File, bool) error { return errors.ErrUnsupported }
