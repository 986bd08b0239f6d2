package streaming

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"wasmr/host/hadoop/streaming/command"
	"wasmr/internal/hadoopconf"
)

// The settings that are named in more than one place.
const (
	reduces          = "mapreduce.job.reduces"
	partitionerClass = "mapred.partitioner.class"
	comparatorClass  = "mapreduce.job.output.key.comparator.class"
	inputClass       = "mapred.input.format.class"
	outputClass      = "mapred.output.format.class"
	defaultFS        = "fs.defaultFS"
	compression      = "mapreduce.output.fileoutputformat.compress"
	minSplit         = "mapreduce.input.fileinputformat.split.minsize"
)

// oldNames pairs each name from before Hadoop 2 with today's.
var oldNames = [][2]string{
	{"mapred.reduce.tasks", reduces},
	{"mapred.map.tasks", "mapreduce.job.maps"},
	{"mapred.job.name", "mapreduce.job.name"},
	{"mapred.output.key.comparator.class", comparatorClass},
	{"mapred.text.key.comparator.options", "mapreduce.partition.keycomparator.options"},
	{"mapred.text.key.partitioner.options", "mapreduce.partition.keypartitioner.options"},
	{"map.output.key.field.separator", "mapreduce.map.output.key.field.separator"},
	{"mapred.textoutputformat.separator", "mapreduce.output.textoutputformat.separator"},
	{"key.value.separator.in.input.line", "mapreduce.input.keyvaluelinerecordreader.key.value.separator"},
	{"mapred.line.input.format.linespermap", "mapreduce.input.lineinputformat.linespermap"},
	{"mapred.output.compress", compression},
	{"mapred.output.compression.codec", compression + ".codec"},
	{"mapred.output.compression.type", compression + ".type"},
	{"mapred.min.split.size", minSplit},
	{"mapred.input.dir.recursive", "mapreduce.input.fileinputformat.input.dir.recursive"},
	{"mapred.task.timeout", "mapreduce.task.timeout"},
	{"mapred.map.max.attempts", "mapreduce.map.maxattempts"},
	{"mapred.reduce.max.attempts", "mapreduce.reduce.maxattempts"},
	{"mapred.max.map.failures.percent", "mapreduce.map.failures.maxpercent"},
	{"mapred.max.reduce.failures.percent", "mapreduce.reduce.failures.maxpercent"},
	{"fs.default.name", defaultFS},
}

// settings is a job's configuration. It remembers which have been read, and the first fault in them.
type settings struct {
	values hadoopconf.Conf
	used   map[string]bool
	err    error
}

func (s *settings) set(name, value string) { s.values[currentName(name)] = value }

func currentName(name string) string {
	name = strings.TrimSpace(name)
	for _, pair := range oldNames {
		if pair[0] == name {
			return pair[1]
		}
	}
	return name
}

// readFiles reads XML files in order. A final property holds against later files, but not against the command line.
func (s *settings) readFiles(paths []string) error {
	final := map[string]bool{}
	for _, path := range paths {
		properties, err := hadoopconf.ReadFile(path)
		if err != nil {
			return fmt.Errorf("-conf: %w", err)
		}
		for _, p := range properties {
			name := currentName(p.Name)
			if !final[name] {
				s.values[name] = p.Value
				final[name] = p.Final
			}
		}
	}
	return nil
}

func (s *settings) fail(format string, args ...any) {
	s.err = cmp.Or(s.err, fmt.Errorf(format, args...))
}

func (s *settings) text(name, usual string) string {
	value, ok := s.values[name]
	s.used[name] = true
	if !ok {
		return usual
	}
	return s.values.Expand(value)
}

func (s *settings) separator(name string) string {
	value := s.text(name, "\t")
	if value == "" {
		s.fail("%s is empty", name)
	}
	return value
}

func (s *settings) number(name string, usual int64) int64 {
	text := s.text(name, strconv.FormatInt(usual, 10))
	n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if err != nil || n < 0 {
		s.fail("%s takes a whole number, not %q", name, text)
		return usual
	}
	return n
}

func (s *settings) is(name string, usual bool) bool {
	text := strings.ToLower(strings.TrimSpace(s.text(name, strconv.FormatBool(usual))))
	if text != "true" && text != "false" {
		s.fail("%s takes true or false, not %q", name, text)
	}
	return text == "true"
}

// class returns the short name of one of Hadoop's classes, which must be among known. The first is the default.
func (s *settings) class(name string, known ...string) string {
	given := strings.TrimSpace(s.text(name, known[0]))
	short := shortClass(given)
	if !slices.Contains(known, short) {
		s.fail("%s=%s is not supported: wasmr runs no Java, and has its own %s", name, given, strings.Join(known, ", "))
		return known[0]
	}
	return short
}

func shortClass(name string) string {
	if strings.HasPrefix(name, "org.apache.hadoop.") {
		return name[strings.LastIndexByte(name, '.')+1:]
	}
	return name
}

// review takes the settings that nothing has read. It refuses those that would change the answer, and
// returns those that only tune Hadoop. The rest are the user's own.
func (s *settings) review() (ignored []string) {
	isHadoops := regexp.MustCompile(`^(mapreduce|mapred|stream|yarn|io|dfs|fs|hadoop|ipc)\.`)
	changesAnswer := regexp.MustCompile(`\.class$|groupfn$|\.skip\.|\.maxlength$|\.ignore\.subdirs$|\.marksuccessfuljobs$|` +
		`\.unique\.values$|\.cache\.(files|archives)$|^tmp(files|archives)$|^stream\.(recordreader\.|addenvironment)|\.streamprocessor$|^io\.compression\.codecs$`)
	connectsS3 := regexp.MustCompile(`^fs\.s3a?\..*(endpoint|key|token|provider|role\.arn|encryption.*)$`)
	harmless := regexp.MustCompile(`\.marksuccessfuljobs=true$|(\.skip\..*|\.subdirs)=(0|false)$|^(yarn|fs|dfs|hadoop|ipc)\.|committer|\.output\.(key|value)\.class=.*\.io\.Text$`)
	for _, name := range slices.Sorted(maps.Keys(s.values)) {
		setting := name + "=" + s.values[name]
		forHadoop := isHadoops.MatchString(name)
		switch {
		case s.used[name]:
		case connectsS3.MatchString(name):
			s.fail("the setting %s is not read: give S3's endpoint and credentials as the AWS tools take them", name)
		case setting == "mapreduce.fileoutputcommitter.marksuccessfuljobs=false",
			(forHadoop || strings.HasPrefix(name, "tmp") || strings.HasPrefix(name, "aggregate.")) && changesAnswer.MatchString(name) && !harmless.MatchString(setting):
			s.fail("the setting %s is not supported, and would change the job's answer", name)
		case forHadoop:
			ignored = append(ignored, name)
		}
	}
	return ignored
}

// environment returns the settings as variables, under their old names too. Those of file systems
// and security are left out, because they may hold keys.
func (s *settings) environment() (env []string) {
	for _, name := range slices.Sorted(maps.Keys(s.values)) {
		if !strings.HasPrefix(name, "fs.") && !strings.HasPrefix(name, "hadoop.security.") {
			env = append(env, command.Variable(name, s.values.Expand(s.values[name])))
		}
	}
	for _, pair := range oldNames {
		if value, ok := s.values[pair[1]]; ok && pair[1] != defaultFS {
			env = append(env, command.Variable(pair[0], s.values.Expand(value)))
		}
	}
	return env
}

// keySpecs reads the options of KeyFieldBasedPartitioner or KeyFieldBasedComparator.
func (s *settings) keySpecs(name string) (specs []command.KeySpec) {
	options := s.text(name, "")
	const position = `([1-9]\d{0,5})(?:\.(\d{1,6}))?([nr]*)`
	form := regexp.MustCompile(`^-k` + position + `(?:,` + position + `)?$`)
	whole := command.KeySpec{Field: 1, Char: 1}
	for words := strings.Fields(options); len(words) > 0; words = words[1:] {
		word := words[0]
		if word == "-k" && len(words) > 1 {
			word, words = word+words[1], words[1:]
		}
		m := form.FindStringSubmatch(word)
		switch {
		case word == "-n" || word == "-r" || word == "-nr":
			whole.Numeric, whole.Reverse = whole.Numeric || word != "-r", whole.Reverse || word != "-n"
		case m == nil || m[2] == "0":
			s.fail("%s has the option %q; the options are -n, -r, -nr and -kFIELD[.BYTE][nr][,FIELD[.BYTE][nr]]", name, word)
		default:
			n := func(i int) int {
				n, _ := strconv.Atoi(m[i]) // an absent one is 0
				return n
			}
			specs = append(specs, command.KeySpec{Field: n(1), Char: max(n(2), 1), EndField: n(4), EndChar: n(5),
				Numeric: strings.Contains(m[3]+m[6], "n"), Reverse: strings.Contains(m[3]+m[6], "r")})
		}
	}
	for i, spec := range specs {
		if !spec.Numeric && !spec.Reverse {
			specs[i].Numeric, specs[i].Reverse = whole.Numeric, whole.Reverse
		}
	}
	if len(specs) == 0 && options != "" {
		specs = append(specs, whole)
	}
	return specs
}
