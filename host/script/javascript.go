package script

import (
	"errors"
)

func (s *Source) readJavaScript(string) error { return errors.New("JavaScript is not supported yet") }
