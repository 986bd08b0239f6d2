// Package hadoopconf reads Hadoop's XML configuration as Hadoop's Configuration class does.
package hadoopconf

import (
	"errors"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strings"
)

// Conf maps the names of settings to their values as written, before Expand.
type Conf map[string]string

// Load reads the site's files from the first directory that has any: HADOOP_CONF_DIR, the usual
// two under HADOOP_HOME, and /etc/hadoop/conf. If none has, the configuration is empty.
func Load() (Conf, error) {
	dirs := []string{os.Getenv("HADOOP_CONF_DIR")}
	if home := os.Getenv("HADOOP_HOME"); home != "" {
		dirs = append(dirs, filepath.Join(home, "etc", "hadoop"), filepath.Join(home, "conf"))
	}
	for _, dir := range append(dirs, "/etc/hadoop/conf") {
		if dir == "" {
			continue
		}
		conf, err := loadDir(dir)
		if err != nil || len(conf) > 0 {
			return conf, err
		}
	}
	return Conf{}, nil
}

func loadDir(dir string) (Conf, error) {
	conf := Conf{}
	final := map[string]bool{}
	for _, name := range []string{"core-site.xml", "hdfs-site.xml", "mapred-site.xml"} {
		path := filepath.Join(dir, name)
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		properties, err := ReadFile(path)
		if err != nil {
			return nil, err
		}
		for _, p := range properties {
			if !final[p.Name] {
				conf[p.Name] = p.Value
				final[p.Name] = p.Final
			}
		}
	}
	return conf, nil
}

// Get returns a setting, expanded and without the space around it, or "" if it is not set.
func (c Conf) Get(name string) string { return strings.TrimSpace(c.Expand(c[name])) }

// maxSubstitutions is Hadoop's limit, which also ends settings that refer to each other.
const maxSubstitutions = 20

// Expand replaces each ${NAME} in value, from the left. NAME is another setting, one of Java's
// properties of the user, or env.VARIABLE with a default after ":-" or "-" as in the shell.
// As in Hadoop, it stops at the first name that has no value, and leaves the rest as it is.
func (c Conf) Expand(value string) string {
	for range maxSubstitutions {
		before, name, after, found := cutReference(value)
		if !found {
			break
		}
		replacement, known := c.lookUp(name)
		if !known {
			break
		}
		value = before + replacement + after
	}
	return value
}

// cutReference finds the first ${NAME} whose name has no space or dollar sign, so the inner of two
// nested references comes first.
func cutReference(text string) (before, name, after string, found bool) {
	for start := range len(text) {
		rest, opens := strings.CutPrefix(text[start:], "${")
		if !opens {
			continue
		}
		if end := strings.IndexAny(rest, "}$ "); end > 0 && rest[end] == '}' {
			return text[:start], rest[:end], rest[end+1:], true
		}
	}
	return "", "", "", false
}

func (c Conf) lookUp(name string) (value string, known bool) {
	if variable, isEnv := strings.CutPrefix(name, "env."); isEnv {
		value, known = environmentValue(variable)
	} else {
		value, known = javaProperty(name)
	}
	if !known {
		value, known = c[name]
	}
	return value, known
}

func environmentValue(reference string) (value string, known bool) {
	variable, fallback, hasFallback := strings.Cut(reference, "-")
	if !hasFallback {
		return os.LookupEnv(variable)
	}
	variable, alsoIfEmpty := strings.CutSuffix(variable, ":")
	value, known = os.LookupEnv(variable)
	if !known || alsoIfEmpty && value == "" {
		return fallback, true
	}
	return value, true
}

// javaProperty gives those of Java's system properties that configurations refer to.
func javaProperty(name string) (value string, known bool) {
	switch name {
	case "user.name":
		me, err := user.Current()
		if err != nil {
			return "", false
		}
		return me.Username, true
	case "user.home":
		home, err := os.UserHomeDir()
		return home, err == nil
	case "user.dir":
		dir, err := os.Getwd()
		return dir, err == nil
	case "java.io.tmpdir":
		return os.TempDir(), true
	}
	return "", false
}
